//! gimli-peer FILE: the function, file and line of each frame at each address on stdin.
use addr2line::{object, Context};
use std::error::Error;
use std::io::{self, BufRead, BufWriter, Write};
use std::os::unix::io::AsRawFd;
use std::{env, fs, ptr, slice};

/// Maps the file for good, as the library's own example does.
fn map(path: &str) -> io::Result<&'static [u8]> {
    let file = fs::File::open(path)?;
    let size = file.metadata()?.len() as usize;
    let (read, private) = (libc::PROT_READ, libc::MAP_PRIVATE);

    match unsafe { libc::mmap(ptr::null_mut(), size, read, private, file.as_raw_fd(), 0) } {
        libc::MAP_FAILED => Err(io::Error::last_os_error()),
        start => Ok(unsafe { slice::from_raw_parts(start.cast(), size) }),
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = env::args().nth(1).ok_or("usage: gimli-peer FILE")?;
    let context = Context::new(&object::File::parse(map(&path)?)?)?;
    let mut out = BufWriter::new(io::stdout().lock());

    for line in io::stdin().lock().lines() {
        let address = u64::from_str_radix(line?.trim_start_matches("0x"), 16)?;
        let mut frames = context.find_frames(address)?;

        while let Some(frame) = frames.next()? {
            if let Some(function) = frame.function {
                write!(out, "{}\t", function.demangle()?)?;
            }
            if let Some(at) = frame.location {
                write!(out, "{}:{}\t", at.file.unwrap_or("-"), at.line.unwrap_or(0))?;
            }
        }
        writeln!(out)?;
    }
    std::mem::forget(context);
    Ok(out.flush()?)
}
