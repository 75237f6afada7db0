#compdef faultline
# Completion of faultline for zsh. Commands and options come from its --help.

_faultline_reports() {
    local -a ids
    ids=(${(f)"$($program list --json 2>/dev/null | grep -oE '"id": *"[0-9a-f]{8}')"})
    _alternative "reports:report:(latest ${(j: :)${(@)ids##*\"}})" 'files:file:_files'
}

_faultline_command() {
    local help line action text
    local -a specs match mbegin mend
    help=$($program help $words[1] 2>/dev/null) || return
    for line in ${(f)${${help#*$'\nOptions:\n'}%%$'\n\n'*}}; do
        [[ $line =~ '^ +((-.), )?(--[a-z-]+)( ([A-Z][^ ]*))? +(.*)' ]] || continue
        text="[${${match[6]//\]/\\]}//:/\\:}]"
        case $match[5] in
            '') action= ;;
            DIR) action=':folder:_files -/' ;;
            FILE* | PATH | PROGRAM) action=':file:_files' ;;
            *) action=":${(L)match[5]//:/\\:}: " ;;
        esac
        specs+=("*$match[3]${action:+=}$text$action")
        [[ -n $match[2] ]] && specs+=("*$match[2]${action:+"+"}$text$action")
    done
    case ${help%%$'\n'*} in
        *REPORT*) specs+=('*:report:_faultline_reports') ;;
        *PROGRAM*) specs+=('(-)1:program:_command_names -e' '*:argument:_files') ;;
        *...\ *) specs+=('*:file:_files') ;;
    esac
    _arguments -S $specs
}

local program=${~${(Q)words[1]}}
if ((CURRENT > 2)); then
    shift words
    ((CURRENT--))
    _faultline_command
elif [[ $PREFIX == -* ]]; then
    compadd -- --help --version
else
    local -a names
    names=(${(f)"$($program --help | sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\)  */\1:/p')"})
    _describe command names
fi
