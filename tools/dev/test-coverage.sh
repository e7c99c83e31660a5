# usage: ./dev test coverage [//TARGET] -- Line coverage of the library; the whole suite must reach 95%
source tools/dev/suite.bash

need_packages gcovr
root=$(run_bazel info execution_root)
objects=$(run_bazel info --config=coverage bazel-bin)
[[ ! -d $objects ]] || find "$objects" -name '*.gcda' -delete

# Bazel compiles in /proc/self/cwd; these send the counts back beside the object files.
run_suite --config=coverage --test_env=GCOV_PREFIX="$root" --test_env=GCOV_PREFIX_STRIP=3 "$@"

# Part of the suite need only cover something: gcovr takes an empty report for a good one.
gcovr --root . --filter '(timer|executor|platform)/' --fail-under-line $(($# ? 1 : 95)) \
    --print-summary --txt - "$objects"
