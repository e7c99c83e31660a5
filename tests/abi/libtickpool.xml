<abi-corpus version='2.1' soname='libtickpool.so.0'>
  <elf-function-symbols>
    <elf-symbol name='tick_advance' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_after' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_at' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_cancel' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_cancel_wait' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_deadline' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_disarm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_disarm_wait' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_every' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_fd' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_for_each' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_format_prometheus' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_get_stats' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_group' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_group_wait' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_inspect' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_is_current' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_is_pending' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_job_is_urgent' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_job_lane' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_jump' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_next_deadline' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_now' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_pending_count' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_poll' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_post' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_reset' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_reset_at' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_schedule' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_service_create' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_service_destroy' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_service_drain' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_service_finish' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_service_is_stopped' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_service_stop' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_set_period' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_set_wall_clock' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_trigger' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_version' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_wait' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tick_wall_now' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='timer/api/calls.c' language='LANG_C11'>
    <type-decl name='bool' size-in-bits='8' id='c894953d'/>
    <enum-decl name='tick_end' id='40ebefa3'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TICK_END_FIRED' value='0'/>
      <enumerator name='TICK_END_CANCELLED' value='1'/>
      <enumerator name='TICK_END_STOPPED' value='2'/>
    </enum-decl>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <class-decl name='tick_event' size-in-bits='256' is-struct='yes' visibility='default' id='962c35c3'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='service' type-id='c0d644ce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='timer' type-id='088882cb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='deadline' type-id='ddac4a7d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='missed' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tick_info' size-in-bits='1280' is-struct='yes' visibility='default' id='bf7f4e11'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='timer' type-id='088882cb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='spec' type-id='e110b6bd' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='deadline' type-id='ddac4a7d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='pending' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='968'>
        <var-decl name='running' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tick_spec' size-in-bits='832' is-struct='yes' visibility='default' id='e0cc6eaa'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='callback' type-id='0e15eb9d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='arg' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='release' type-id='fb79c81c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='when' type-id='ddac4a7d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='period' type-id='ddac4a7d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='jitter' type-id='ddac4a7d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='leeway' type-id='ddac4a7d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='lane' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='flags' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='parent' type-id='088882cb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='reserved' type-id='c5bff621' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tick_timer' size-in-bits='64' is-struct='yes' visibility='default' id='ff8cf6f6'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='id' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int64_t' type-id='95e97e5f' id='0c9942d2'/>
    <typedef-decl name='__uint64_t' type-id='f0981eeb' id='8910171f'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <typedef-decl name='tick_callback' type-id='814bd307' id='0e15eb9d'/>
    <typedef-decl name='tick_end' type-id='40ebefa3' id='bdc86fa7'/>
    <typedef-decl name='tick_event' type-id='962c35c3' id='f4db6b56'/>
    <typedef-decl name='tick_info' type-id='bf7f4e11' id='1deee5e2'/>
    <typedef-decl name='tick_ns' type-id='9da381c4' id='ddac4a7d'/>
    <typedef-decl name='tick_service' type-id='858e4fb8' id='ed234ba1'/>
    <typedef-decl name='tick_spec' type-id='e0cc6eaa' id='e110b6bd'/>
    <typedef-decl name='tick_timer' type-id='ff8cf6f6' id='088882cb'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='192' id='c5bff621'>
      <subrange length='3' type-id='f0981eeb' id='56f209d2'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='256' id='85c64d26'>
      <subrange length='4' type-id='f0981eeb' id='16fe7105'/>
    </array-type-def>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eec'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb'/>
    <pointer-type-def type-id='0924b79d' size-in-bits='64' id='9e239431'/>
    <pointer-type-def type-id='c894953d' size-in-bits='64' id='d8e6b335'/>
    <qualified-type-def type-id='f4db6b56' const='yes' id='f36ea4e6'/>
    <pointer-type-def type-id='f36ea4e6' size-in-bits='64' id='032d6d24'/>
    <qualified-type-def type-id='1deee5e2' const='yes' id='84454e52'/>
    <pointer-type-def type-id='84454e52' size-in-bits='64' id='b11a86e8'/>
    <qualified-type-def type-id='ed234ba1' const='yes' id='3e81fad1'/>
    <pointer-type-def type-id='3e81fad1' size-in-bits='64' id='619e1921'/>
    <qualified-type-def type-id='e110b6bd' const='yes' id='8312846d'/>
    <pointer-type-def type-id='8312846d' size-in-bits='64' id='9d263bc5'/>
    <pointer-type-def type-id='1deee5e2' size-in-bits='64' id='cc569169'/>
    <pointer-type-def type-id='ddac4a7d' size-in-bits='64' id='4aea81c0'/>
    <pointer-type-def type-id='ed234ba1' size-in-bits='64' id='c0d644ce'/>
    <pointer-type-def type-id='088882cb' size-in-bits='64' id='a7b978dc'/>
    <pointer-type-def type-id='25b1acfb' size-in-bits='64' id='814bd307'/>
    <pointer-type-def type-id='58d2d20a' size-in-bits='64' id='fb79c81c'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <type-decl name='void' id='48b5725f'/>
    <class-decl name='tick_service' is-struct='yes' visibility='default' is-declaration-only='yes' id='858e4fb8'/>
    <function-decl name='tick_after' mangled-name='tick_after' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_after'>
      <parameter type-id='c0d644ce'/>
      <parameter type-id='ddac4a7d'/>
      <parameter type-id='0e15eb9d'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='a7b978dc'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tick_at' mangled-name='tick_at' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_at'>
      <parameter type-id='c0d644ce'/>
      <parameter type-id='ddac4a7d'/>
      <parameter type-id='0e15eb9d'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='a7b978dc'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tick_every' mangled-name='tick_every' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_every'>
      <parameter type-id='c0d644ce'/>
      <parameter type-id='ddac4a7d'/>
      <parameter type-id='0e15eb9d'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='a7b978dc'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tick_schedule' mangled-name='tick_schedule' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_schedule'>
      <parameter type-id='c0d644ce'/>
      <parameter type-id='9d263bc5'/>
      <parameter type-id='a7b978dc'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tick_cancel' mangled-name='tick_cancel' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_cancel'>
      <parameter type-id='c0d644ce'/>
      <parameter type-id='088882cb'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='tick_cancel_wait' mangled-name='tick_cancel_wait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_cancel_wait'>
      <parameter type-id='c0d644ce'/>
      <parameter type-id='088882cb'/>
      <parameter type-id='ddac4a7d'/>
      <parameter type-id='d8e6b335'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tick_disarm' mangled-name='tick_disarm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_disarm'>
      <parameter type-id='c0d644ce'/>
      <parameter type-id='088882cb'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='tick_disarm_wait' mangled-name='tick_disarm_wait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_disarm_wait'>
      <parameter type-id='c0d644ce'/>
      <parameter type-id='088882cb'/>
      <parameter type-id='ddac4a7d'/>
      <parameter type-id='d8e6b335'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tick_reset' mangled-name='tick_reset' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_reset'>
      <parameter type-id='c0d644ce'/>
      <parameter type-id='088882cb'/>
      <parameter type-id='ddac4a7d'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tick_reset_at' mangled-name='tick_reset_at' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_reset_at'>
      <parameter type-id='c0d644ce'/>
      <parameter type-id='088882cb'/>
      <parameter type-id='ddac4a7d'/>
      <parameter type-id='f0981eec'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tick_trigger' mangled-name='tick_trigger' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_trigger'>
      <parameter type-id='c0d644ce'/>
      <parameter type-id='088882cb'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tick_set_period' mangled-name='tick_set_period' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_set_period'>
      <parameter type-id='c0d644ce'/>
      <parameter type-id='088882cb'/>
      <parameter type-id='ddac4a7d'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tick_is_pending' mangled-name='tick_is_pending' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_is_pending'>
      <parameter type-id='619e1921'/>
      <parameter type-id='088882cb'/>
      <parameter type-id='4aea81c0'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='tick_is_current' mangled-name='tick_is_current' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_is_current'>
      <parameter type-id='032d6d24'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='tick_wait' mangled-name='tick_wait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_wait'>
      <parameter type-id='c0d644ce'/>
      <parameter type-id='088882cb'/>
      <parameter type-id='ddac4a7d'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tick_group_wait' mangled-name='tick_group_wait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_group_wait'>
      <parameter type-id='c0d644ce'/>
      <parameter type-id='088882cb'/>
      <parameter type-id='ddac4a7d'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tick_group' mangled-name='tick_group' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_group'>
      <parameter type-id='c0d644ce'/>
      <parameter type-id='088882cb'/>
      <parameter type-id='fb79c81c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='a7b978dc'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tick_post' mangled-name='tick_post' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_post'>
      <parameter type-id='c0d644ce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='0e15eb9d'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='a7b978dc'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tick_inspect' mangled-name='tick_inspect' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_inspect'>
      <parameter type-id='619e1921'/>
      <parameter type-id='088882cb'/>
      <parameter type-id='cc569169'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tick_for_each' mangled-name='tick_for_each' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_for_each'>
      <parameter type-id='c0d644ce'/>
      <parameter type-id='9e239431'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-type size-in-bits='64' id='0924b79d'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b11a86e8'/>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='25b1acfb'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='032d6d24'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='58d2d20a'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='bdc86fa7'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='timer/api/driving.c' language='LANG_C11'>
    <typedef-decl name='size_t' type-id='f0981eeb' id='b59d7dce'/>
    <function-decl name='tick_job_lane' mangled-name='tick_job_lane' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_job_lane'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='9c313c2d'/>
    </function-decl>
    <function-decl name='tick_job_is_urgent' mangled-name='tick_job_is_urgent' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_job_is_urgent'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='tick_set_wall_clock' mangled-name='tick_set_wall_clock' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_set_wall_clock'>
      <parameter type-id='c0d644ce'/>
      <parameter type-id='ddac4a7d'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tick_fd' mangled-name='tick_fd' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_fd'>
      <parameter type-id='619e1921'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tick_poll' mangled-name='tick_poll' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_poll'>
      <parameter type-id='c0d644ce'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tick_next_deadline' mangled-name='tick_next_deadline' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_next_deadline'>
      <parameter type-id='c0d644ce'/>
      <return type-id='ddac4a7d'/>
    </function-decl>
    <function-decl name='tick_advance' mangled-name='tick_advance' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_advance'>
      <parameter type-id='c0d644ce'/>
      <parameter type-id='ddac4a7d'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tick_jump' mangled-name='tick_jump' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_jump'>
      <parameter type-id='c0d644ce'/>
      <parameter type-id='ddac4a7d'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='timer/api/prometheus.c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <class-decl name='tick_stats' size-in-bits='3904' is-struct='yes' visibility='default' id='aaf89e28'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='live' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='pending' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='running' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='backlog' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='memory_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='scheduled' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='fired' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='missed' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='prevented' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='refused' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='wakeups' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='compactions' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='lateness_buckets' type-id='c830a673' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2816'>
        <var-decl name='lateness_sum_us' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2880'>
        <var-decl name='reserved' type-id='b316cf0d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='tick_stats' type-id='aaf89e28' id='c346d1f9'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='1024' id='b316cf0d'>
      <subrange length='16' type-id='f0981eeb' id='848d0938'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='2048' id='c830a673'>
      <subrange length='32' type-id='f0981eeb' id='ae5bde82'/>
    </array-type-def>
    <pointer-type-def type-id='a84c031d' size-in-bits='64' id='26a90f95'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <qualified-type-def type-id='80f4b756' const='yes' id='b99c00c9'/>
    <pointer-type-def type-id='b99c00c9' size-in-bits='64' id='13956559'/>
    <qualified-type-def type-id='c346d1f9' const='yes' id='1bcee809'/>
    <pointer-type-def type-id='1bcee809' size-in-bits='64' id='e9b76f19'/>
    <function-decl name='tick_format_prometheus' mangled-name='tick_format_prometheus' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_format_prometheus'>
      <parameter type-id='26a90f95'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='e9b76f19'/>
      <parameter type-id='13956559'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='timer/api/service.c' language='LANG_C11'>
    <enum-decl name='tick_clock' id='7aa44438'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TICK_CLOCK_MONOTONIC' value='0'/>
      <enumerator name='TICK_CLOCK_BOOTTIME' value='1'/>
    </enum-decl>
    <enum-decl name='tick_driver' id='2aa7ef78'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TICK_DRIVER_DEFAULT' value='0'/>
      <enumerator name='TICK_DRIVER_TIMERFD' value='1'/>
      <enumerator name='TICK_DRIVER_POLL' value='2'/>
      <enumerator name='TICK_DRIVER_ALARM' value='3'/>
      <enumerator name='TICK_DRIVER_MANUAL' value='4'/>
    </enum-decl>
    <enum-decl name='tick_queue' id='a38aaae1'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TICK_QUEUE_TIERED' value='0'/>
      <enumerator name='TICK_QUEUE_HEAP' value='1'/>
      <enumerator name='TICK_QUEUE_HASHED' value='2'/>
    </enum-decl>
    <enum-decl name='tick_role' id='18b20bae'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TICK_ROLE_TICK' value='0'/>
      <enumerator name='TICK_ROLE_WORKER' value='1'/>
      <enumerator name='TICK_ROLE_WATCHDOG' value='2'/>
      <enumerator name='TICK_ROLE_URGENT' value='3'/>
    </enum-decl>
    <class-decl name='tick_alarm' size-in-bits='192' is-struct='yes' visibility='default' id='afbde626'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='now' type-id='b9b212f5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='set' type-id='1ed1e4cd' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tick_allocator' size-in-bits='192' is-struct='yes' visibility='default' id='68048186'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='allocate' type-id='71b26e6e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='deallocate' type-id='1f6ac5aa' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tick_config' size-in-bits='1856' is-struct='yes' visibility='default' id='0efd5d1b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='workers' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='driver' type-id='314d1564' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='clock' type-id='bbccef94' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='queue' type-id='7bbb01ed' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='max_timers' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='spin' type-id='ddac4a7d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='seed' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='alarm' type-id='ffba2127' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='executor' type-id='816ada1b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='allocator' type-id='9287dfa3' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='stack_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='thread_hook' type-id='1935733c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='watchdog' type-id='70847275' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='slack' type-id='ddac4a7d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1280'>
        <var-decl name='max_posts' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='reserved' type-id='c5d13f42' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tick_executor' size-in-bits='128' is-struct='yes' visibility='default' id='53ca3d48'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='submit' type-id='8e5496a9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tick_thread_hook' size-in-bits='128' is-struct='yes' visibility='default' id='e3431ea1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='started' type-id='5215d4c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tick_watchdog' size-in-bits='192' is-struct='yes' visibility='default' id='0372d8ae'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='after' type-id='ddac4a7d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='report' type-id='0f8200ca' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='tick_alarm' type-id='afbde626' id='ffba2127'/>
    <typedef-decl name='tick_allocator' type-id='68048186' id='9287dfa3'/>
    <typedef-decl name='tick_clock' type-id='7aa44438' id='bbccef94'/>
    <typedef-decl name='tick_config' type-id='0efd5d1b' id='f35cd4d4'/>
    <typedef-decl name='tick_driver' type-id='2aa7ef78' id='314d1564'/>
    <typedef-decl name='tick_executor' type-id='53ca3d48' id='816ada1b'/>
    <typedef-decl name='tick_queue' type-id='a38aaae1' id='7bbb01ed'/>
    <typedef-decl name='tick_role' type-id='18b20bae' id='5c8e91da'/>
    <typedef-decl name='tick_thread_hook' type-id='e3431ea1' id='1935733c'/>
    <typedef-decl name='tick_watchdog' type-id='0372d8ae' id='70847275'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='512' id='c5d13f42'>
      <subrange length='8' type-id='f0981eeb' id='56e0c0b1'/>
    </array-type-def>
    <qualified-type-def type-id='f35cd4d4' const='yes' id='00723204'/>
    <pointer-type-def type-id='00723204' size-in-bits='64' id='e1c4fe6a'/>
    <pointer-type-def type-id='c0d644ce' size-in-bits='64' id='754e72ec'/>
    <pointer-type-def type-id='c346d1f9' size-in-bits='64' id='0b53b34e'/>
    <pointer-type-def type-id='9efbfb11' size-in-bits='64' id='b9b212f5'/>
    <pointer-type-def type-id='c5c76c9c' size-in-bits='64' id='b7f9d8e6'/>
    <pointer-type-def type-id='2922fb19' size-in-bits='64' id='1ed1e4cd'/>
    <pointer-type-def type-id='cd206e0a' size-in-bits='64' id='5215d4c4'/>
    <pointer-type-def type-id='98599330' size-in-bits='64' id='0f8200ca'/>
    <pointer-type-def type-id='80a0d3f5' size-in-bits='64' id='8e5496a9'/>
    <pointer-type-def type-id='65c9a2a8' size-in-bits='64' id='1f6ac5aa'/>
    <pointer-type-def type-id='372c10fc' size-in-bits='64' id='71b26e6e'/>
    <function-decl name='tick_version' mangled-name='tick_version' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_version'>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tick_service_create' mangled-name='tick_service_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_service_create'>
      <parameter type-id='e1c4fe6a'/>
      <parameter type-id='754e72ec'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tick_service_drain' mangled-name='tick_service_drain' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_service_drain'>
      <parameter type-id='c0d644ce'/>
      <parameter type-id='ddac4a7d'/>
      <parameter type-id='ddac4a7d'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tick_service_stop' mangled-name='tick_service_stop' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_service_stop'>
      <parameter type-id='c0d644ce'/>
      <parameter type-id='ddac4a7d'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tick_service_finish' mangled-name='tick_service_finish' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_service_finish'>
      <parameter type-id='c0d644ce'/>
      <parameter type-id='ddac4a7d'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tick_service_is_stopped' mangled-name='tick_service_is_stopped' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_service_is_stopped'>
      <parameter type-id='619e1921'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='tick_service_destroy' mangled-name='tick_service_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_service_destroy'>
      <parameter type-id='c0d644ce'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='tick_now' mangled-name='tick_now' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_now'>
      <parameter type-id='619e1921'/>
      <return type-id='ddac4a7d'/>
    </function-decl>
    <function-decl name='tick_deadline' mangled-name='tick_deadline' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_deadline'>
      <parameter type-id='619e1921'/>
      <parameter type-id='ddac4a7d'/>
      <return type-id='ddac4a7d'/>
    </function-decl>
    <function-decl name='tick_wall_now' mangled-name='tick_wall_now' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_wall_now'>
      <parameter type-id='619e1921'/>
      <return type-id='ddac4a7d'/>
    </function-decl>
    <function-decl name='tick_pending_count' mangled-name='tick_pending_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_pending_count'>
      <parameter type-id='619e1921'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='tick_get_stats' mangled-name='tick_get_stats' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tick_get_stats'>
      <parameter type-id='619e1921'/>
      <parameter type-id='0b53b34e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-type size-in-bits='64' id='9efbfb11'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='ddac4a7d'/>
    </function-type>
    <function-type size-in-bits='64' id='c5c76c9c'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='98599330'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='088882cb'/>
      <parameter type-id='0e15eb9d'/>
      <parameter type-id='ddac4a7d'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='cd206e0a'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='5c8e91da'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='2922fb19'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='ddac4a7d'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='80a0d3f5'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b7f9d8e6'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='65c9a2a8'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='372c10fc'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='eaa32e2f'/>
    </function-type>
  </abi-instr>
</abi-corpus>
