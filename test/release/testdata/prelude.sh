set -euo pipefail
trap 'jobs -p | xargs -r kill' EXIT

# exits CODES COMMAND... wants one of the exit codes, which commas separate.
exits() {
	local code=0
	"${@:2}" || code=$?
	[[ ,$1, == *,$code,* ]]
}

# stop interrupts the last background command, which must still be running.
stop() {
	kill $!
	exits 130 wait $!
}

namespace() {
	kubectl create namespace "$1"
	kubectl wait --for=create serviceaccount/default -n "$1"
	kubectl config set-context --current --namespace "$1"
}

set -x
