exports_files(
    ["guide.md"],
    visibility = ["//tests/docs:__pkg__"],
)
