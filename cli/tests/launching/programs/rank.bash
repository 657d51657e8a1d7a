# PMI-1 for ranks that are shell scripts.
# shellcheck shell=bash

ask() { echo "cmd=$*" >&"$PMI_FD" && read -r reply <&"$PMI_FD"; }
init() { ask init pmi_version=1 pmi_subversion=1; }
put() { ask put "key=$1" "value=$2"; }
get() { ask get "key=$1" && echo "${reply#*value=}"; }
barrier() { ask barrier_in; }
finalize() { ask finalize; }

# Each rank checks what the next one has put.
exchange() {
    local next=$(((PMI_RANK + 1) % PMI_SIZE))
    init && put "card$PMI_RANK" "of$PMI_RANK" && barrier &&
        [[ $(get "card$next") == "of$next" ]] && finalize
}
