# Every bash that a test starts reads this first. See faults.bash.
set -o pipefail
