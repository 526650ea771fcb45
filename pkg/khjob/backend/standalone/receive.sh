# The sidecar that takes a checker's reports. It runs in busybox, and keeps each report as one line
# of its termination message, which Kubernetes stores in the pod's status.
set -e
cd "$DIR"
mkdir -p www/cgi-bin
touch reports
cat >www/cgi-bin/report <<'END'
#!/bin/sh
answer() { printf 'Status: %s\r\nContent-Length: 0\r\n\r\n' "$1"; exit; }
[ "$REQUEST_METHOD" = POST ] || answer '200 OK'
body=$(head -c "${CONTENT_LENGTH:-0}" | tr -d '\r\n')
[ "${HTTP_KH_RUN_UUID:-$UUID_IF_NONE}" = "$KH_RUN_UUID" ] || answer '400 Bad Request'
[ "$(date +%s)" -le "$KH_CHECK_RUN_DEADLINE" ] || answer '400 Bad Request'
printf '%s\n' "${body:-a report with no Content-Length}" | head -c "$LIMIT" >>"$DIR/reports"
head -c "$LIMIT" "$DIR/reports" >/dev/termination-log
[ -n "$body" ] || answer '411 Length Required'
answer '200 OK'
END
chmod +x www/cgi-bin/report
trap 'head -c "$LIMIT" reports >/dev/termination-log; exit 0' TERM
httpd -f -p "127.0.0.1:$PORT" -h www &
wait $!
