# usage: ./dev test bazel [//TARGET] -- The suite, an install and a dependent project on Bazel 7
source tests/package/bazel_host.bash

need_conda bazel 7.7.1
make_scratch
trap 'rm -rf "$scratch"; run_bazel shutdown' EXIT

./dev test --config=strict "$@"
./dev test abi
bazel_project_takes_it_from_git
echo "All passed with $(bazel --version)."
