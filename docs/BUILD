exports_files(
    [
        "cpp.md",
        "guide.md",
    ],
    visibility = ["//tests/docs:__pkg__"],
)
