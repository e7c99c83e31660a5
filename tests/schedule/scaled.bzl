"""A copy of the library's source in which a handful of timers fill every structure."""

# With these, a few operations reach the wheel, compaction, trimming and each overflow path.
_CONSTANTS = {
    "BLOCK_SLOTS": 64,
    "BUSY_SPINS": 1,
    "CALLBACK_BITS": 1,
    "CHUNK_BITS": 6,
    "DISPATCH_MOST": 4,
    "FEW_TIMERS": 3,
    "HEAP_LEAST_CAPACITY": 2,
    "LANES_FIRST_BITS": 1,
    "LITTER_PER_NUDGE": 4,
    "LOCAL_SLOTS": 4,
    "SEGMENT_HINTS": 3,
    "SLICE_STEPS": 2,
    "SMALL_HEAP": 2,
    "SPINS": 1,
    "TABLE_CHUNKS": 2,
    "TIE_BLOCK": 4,
    "TOLERATED": 0,
    "TOLERATED_BACKLOG": 0,
    "WHEEL_BUCKETS": 64,
    "digit_bits": 3,
}

# Each is a regular expression that must occur in the source, and its replacement.
_EDITS = [("\\b%s = [^,;}]+" % name, "%s = %d" % (name, value)) for name, value in _CONSTANTS.items()] + [
    ("TOLERATED_BACKLOG \\+ 2 \\*", "TOLERATED_BACKLOG + 0 *"),
    ("define TRIM_DELAY .*", "define TRIM_DELAY (10 * TIME_MS)"),
    # Simulated threads keep their thread-locals at one address, so that cannot tell them apart.
    ("return local_known;", "extern const void *thread_identity(void); return thread_identity();"),
]

_SourcesInfo = provider("A library's own files.", fields = ["files"])

def _sources(_target, ctx):
    return [_SourcesInfo(files = ctx.rule.files.srcs + ctx.rule.files.hdrs)]

_sources_aspect = aspect(implementation = _sources)

def _scaled_sources(ctx):
    sources = [
        file
        for library in ctx.attr.libraries
        for file in library[_SourcesInfo].files
        if file.extension == "h" or not file.path.startswith("platform/") or
           file.path in ctx.attr.platform_files
    ]
    copies = [ctx.actions.declare_file(ctx.label.name + "/" + file.path) for file in sources]
    paths = " ".join([file.path for file in sources])
    folder = ctx.label.package + "/" + ctx.label.name
    script = ["s@%s@%s@" % edit for edit in _EDITS]
    script.append('s@include "(timer|executor|platform)/@include "%s/\\1/@' % folder)
    commands = [
        "grep -qE '{0}' {1} || {{ echo 'scaled.bzl: the source has no {0}'; exit 1; }}"
            .format(pattern, paths)
        for pattern, _ in _EDITS
    ]
    commands.append("for file in %s; do sed -E '%s' $file >%s/%s/$file; done" %
                    (paths, ";".join(script), ctx.bin_dir.path, folder))
    ctx.actions.run_shell(inputs = sources, outputs = copies, command = "\n".join(commands))
    return [DefaultInfo(files = depset(copies))]

scaled_sources = rule(
    implementation = _scaled_sources,
    attrs = {
        "libraries": attr.label_list(aspects = [_sources_aspect]),
        "platform_files": attr.string_list(doc = "Those to keep. The rest are simulated."),
    },
)
