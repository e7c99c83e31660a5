# Tests host/ as a Bazel project that takes the working tree from a local git URL.
source tools/dev/sources.bash

bazel_project_takes_it_from_git() (
    prepare_bazel
    mkdir "$scratch/repository"
    project_files | xargs --delimiter='\n' cp --parents --target-directory="$scratch/repository"
    cp -R tests/package/host "$scratch/bazel_host"

    cd "$scratch/repository"
    quietly git init
    git add --all
    quietly git -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -m Test
    sed -i -e "s|@URL@|file://$PWD|" -e "s|@COMMIT@|$(git rev-parse HEAD)|" \
        "$scratch"/bazel_host/{WORKSPACE,MODULE.bazel}

    cd "$scratch/bazel_host"
    trap 'quietly run_bazel clean --expunge' EXIT
    quietly run_bazel test --cxxopt=-std=c++17 --test_output=errors //...
)
