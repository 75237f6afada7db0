# shellcheck shell=sh
# The tracer under Yama and the OOM killer. x86_64_init.sh runs this.
watch="faultline run --ptrace --dir /var/tmp/traced"

# says USER COMMAND PATTERN...: the command's output has all of the patterns.
says() {
    output=$(as "$1" "$2" 2>&1 || true)
    shift 2
    for pattern in "$@"; do
        echo "$output" | grep -q -- "$pattern"
    done
}

# Ubuntu's default allows the watcher, which is no ancestor of the program or of its children.
echo 1 >/proc/sys/kernel/yama/ptrace_scope
says alice "$watch sh -c 'watched faults; true'" 'watched crashed' '#1 faults'
says alice "sleep 60 >&- 2>&- & faultline capture \$!; kill \$!" 'ptrace_scope is 1'

# The stacks survive the OOM killer, though the watcher shares the cgroup and is not root.
mkdir -p /sys/fs/cgroup
mount -t cgroup2 none /sys/fs/cgroup
echo +memory >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/small
echo 48M >/sys/fs/cgroup/small/memory.max
echo $$ >/sys/fs/cgroup/small/cgroup.procs
says alice "$watch watched runs_out_of_memory" 'was killed.*out of memory' 'had [34]. MiB' \
    ' hoard ' ' runs_out_of_memory ' ' main '
says alice "faultline show --dir /var/tmp/traced" 'wait_when_started' 'cgroup-memory 50331648'

# One rise of the counter explains one kill.
says alice "$watch sh -c 'watched runs_out_of_memory; watched is_killed'" \
    'was killed.*out of memory' 'does not say by whom'
echo $$ >/sys/fs/cgroup/cgroup.procs

# Where Yama refuses, the program still runs. The last setting cannot be undone.
for scope in 2 3; do
    echo $scope >/proc/sys/kernel/yama/ptrace_scope
    says alice "$watch echo it runs" "unwatched: .*ptrace_scope is $scope" '^it runs'
done
