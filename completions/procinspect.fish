# fish completion for procinspect and its applets. The program itself says what fits.

function __procinspect_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct | string trim -l -c \'\")
    # What comes before a path in a test of -w, or after a long flag.
    set -l head (string match -r -- '^[-a-z=!]*=' "$word")
    set -l path (string sub -s (math (string length -- "$head") + 1) -- "$word")
    set -l answer ($words[1] --complete $words[2..] "$word" 2>/dev/null)

    switch "$answer[1]"
        case words
            string join \n -- $answer[2..]
        case files
            string replace -r -- '^' "$head" (__fish_complete_path "$path")
        case directories
            string replace -r -- '^' "$head" (__fish_complete_directories "$path")
        case command
            set -l rest (string escape -- $words[(math (contains -i -- -- $words) + 1)..]) "$word"
            complete -C (string join ' ' -- $rest)
    end
end

for name in procinspect (procinspect --list 2>/dev/null)
    complete -e -c $name
    complete -c $name -f -a '(__procinspect_complete)'
end
