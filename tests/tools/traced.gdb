# Prints each probe in the form of traced.c. A `done` shows 1 if its run time is plausible.
break main
run
break -probe-stap tickpool:arm
commands
    printf "seen arm %lu %ld\n", $_probe_arg0, $_probe_arg1
    continue
end
break -probe-stap tickpool:cancel
commands
    printf "seen cancel %lu 0\n", $_probe_arg0
    continue
end
break -probe-stap tickpool:fire if $_probe_arg1 == (long)slow_callback
commands
    printf "seen fire %lu %ld\n", $_probe_arg0, $_probe_arg2
    continue
end
break -probe-stap tickpool:done if $_probe_arg1 == (long)slow_callback
commands
    printf "seen done %lu %d\n", $_probe_arg0, $_probe_arg2 >= 20000000 && $_probe_arg2 < 60000000000
    continue
end
continue
