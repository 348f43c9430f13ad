# Static, since every applet would pay to load a shared one. libdw brings liblzma in any case.
LIBS += -l:libiberty.a -l:libdeflate.a -l:libzstd.a -llzma
