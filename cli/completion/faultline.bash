# Completion of faultline for bash. Commands and options come from its --help.

_faultline_offer() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "$current")
}

_faultline_offer_paths() {
    compopt -o filenames 2>/dev/null
    _faultline_offer "$@"
}

_faultline_offer_commands() {
    _faultline_offer -W "$("$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\) .*/\1/p')"
}

_faultline_offer_reports() {
    local ids
    ids=$("$program" list --json 2>/dev/null | grep -oE '"id": *"[0-9a-f]{8}' | sed 's/.*"//')
    _faultline_offer -W "latest $ids"
}

_faultline_offer_operands() {
    local usage=$1
    if [[ $usage == *REPORT* ]]; then
        _faultline_offer_reports
    elif [[ $usage == *PROGRAM* && $current != */* ]]; then
        _faultline_offer -c
    fi
    [[ $usage == *...\ * ]] && _faultline_offer_paths -f
}

_faultline() {
    local program=${1/#\~/$HOME} current=$2 previous=$3 help options value
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        [[ $current == -* ]] && _faultline_offer -W '--help --version'
        _faultline_offer_commands
        return 0
    fi
    help=$("$program" help "${COMP_WORDS[1]}" 2>/dev/null) || return 0
    options=$(sed -n '/^Options:/,/^$/p' <<<"$help")
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $current == = ]] && current=
    [[ $previous =~ ^--?[a-z][a-z-]*$ ]] &&
        value=$(sed -nE "s/^ +(-., )?$previous(, --[a-z-]+)? ([A-Z]+).*/\3/p" <<<"$options")
    case $value in
    DIR) _faultline_offer_paths -d ;;
    FILE | PATH | PROGRAM) _faultline_offer_paths -f ;;
    ?*) ;;
    *)
        if [[ $current == -* ]]; then
            _faultline_offer -W "$(sed -nE 's/^ +(-., )?(--[a-z-]+).*/\2/p' <<<"$options")"
        else
            _faultline_offer_operands "${help%%$'\n'*}"
        fi
        ;;
    esac
    return 0
}

complete -F _faultline faultline
