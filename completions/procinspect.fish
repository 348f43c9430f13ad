# fish completion for procinspect and its applets. The program itself says what fits.

function __procinspect_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l answer ($words[1] --complete $words[2..] "$word" 2>/dev/null)

    switch "$answer[1]"
        case words
            string join \n -- $answer[2..]
        case files
            __fish_complete_path "$word"
        case directories
            __fish_complete_directories "$word"
        case command
            set -l rest (string escape -- $words[(math (contains -i -- -- $words) + 1)..]) "$word"
            complete -C (string join ' ' -- $rest)
    end
end

for name in procinspect (procinspect --list 2>/dev/null)
    complete -e -c $name
    complete -c $name -f -a '(__procinspect_complete)'
end
