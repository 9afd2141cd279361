#!/usr/bin/env bash
# Polls a canary with curl and jq until its verdict is conclusive. Further arguments are the API's parameters:
#
#   HEAPFLEET_SERVER=http://127.0.0.1:7470 canary-gate.sh 'api{tier!="canary"}' 'api{tier="canary"}' min_effect=0.1
#
# TIMEOUT (600) and INTERVAL (10) are in seconds. Exit status: 0 promote, 1 roll back, 2 an error, 3 inconclusive.
set -uo pipefail

fail() {
    echo "canary-gate: $*" >&2
    exit 2
}

[[ $# -ge 2 && -n ${HEAPFLEET_SERVER:-} ]] || fail "usage: HEAPFLEET_SERVER=URL $0 BASE HEAD [NAME=VALUE...]"
timeout=${TIMEOUT:-600}
[[ $timeout =~ ^(0|[1-9][0-9]*)$ ]] || fail "TIMEOUT must be a whole number of seconds, not $timeout"
parameters=()
for pair in "base=$1" "head=$2" "${@:3}"; do parameters+=(--data-urlencode "$pair"); done

# Numbering the looks keeps all of them together to 1% false alarms.
look=1
while true; do
    reply=$(curl -sS --max-time 120 --retry 3 --retry-connrefused --write-out '\n%{http_code}' \
        "${parameters[@]}" --data "look=$look" "${HEAPFLEET_SERVER%/}/api/v1/compare") || fail "no answer"
    code=${reply##*$'\n'}
    answer=$(jq -cs last <<<"${reply%$'\n'*}") || fail "the answer is not JSON (HTTP $code)"
    jq -c 'if .verdict then {verdict, reason} else {detail} end' <<<"$answer"

    case $code/$(jq -r .verdict <<<"$answer") in
    200/no_change | 200/improvement) exit 0 ;;
    200/regression)
        jq -c '.rows[] | select(.verdict == "regression") | {name, metric, change, file, line}' <<<"$answer"
        exit 1
        ;;
    200/inconclusive)
        ((SECONDS < timeout)) || exit 3
        look=$((look + 1))
        ;;
    404/*) ((SECONDS < timeout)) || fail "a side still has no data" ;;
    *) fail "HTTP $code" ;;
    esac
    sleep "${INTERVAL:-10}" || fail "INTERVAL must be a number of seconds"
done
