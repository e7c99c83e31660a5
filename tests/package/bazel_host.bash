# Tests host/ as a Bazel project that takes the working tree from a local git URL.
source tools/dev/sources.bash

# Sets REPOSITORY to a git repository, outside the checkout, that holds the working tree.
make_repository() {
    REPOSITORY=$scratch/repository
    [[ ! -d $REPOSITORY ]] || return 0
    mkdir "$REPOSITORY"
    project_files | xargs --delimiter='\n' cp --parents --target-directory="$REPOSITORY"
    quietly git -C "$REPOSITORY" init
    git -C "$REPOSITORY" add --all
    quietly git -C "$REPOSITORY" -c user.name=test -c user.email=test@localhost \
        -c commit.gpgsign=false commit -m Test
}

# Builds it as it comes, and with clang's ThinLTO, asked for both by a flag and as Bazel's feature.
bazel_project_takes_it_from_git() (
    prepare_bazel
    need_packages clang lld
    make_repository
    cp -R tests/package/host "$scratch/bazel_host"
    cd "$scratch/bazel_host"
    sed -i -e "s|@URL@|file://$REPOSITORY|" \
        -e "s|@COMMIT@|$(git -C "$REPOSITORY" rev-parse HEAD)|" WORKSPACE MODULE.bazel

    trap 'quietly run_bazel clean --expunge' EXIT
    quietly run_bazel test --nosandbox_debug --cxxopt=-std=c++17 --test_output=errors //...
    CC=clang quietly run_bazel test --nosandbox_debug --test_output=errors --features=thin_lto \
        --copt=-flto=thin --linkopt=-flto=thin --linkopt=-fuse-ld=lld //:host_c_static
)
