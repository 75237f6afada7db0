# shellcheck shell=sh
# `faultline import -` as the kernel's core_pattern. x86_64_init.sh runs this.
cat /core_pattern >/proc/sys/kernel/core_pattern

count() { as "$1" "faultline list --json" | grep -c '"top_frame": "fault"' || true; }

# has_reports USER N: waits until the user has that many reports, with their functions named.
has_reports() {
    for _ in $(seq 300); do
        [ "$(count "$1")" = "$2" ] && return
        sleep 0.2
    done
    return 1
}

# A report goes to its user's own store, and no core is written.
as alice "victim null" || true
has_reports alice 1
[ -d /home/alice/.local/state/faultline ]
[ -z "$(ls /work)" ]
[ -z "$(as service "find /home/alice -name '*.dmp' 2>/dev/null")" ]

# A user with no home has a store too.
as service "victim threads 20" || true
has_reports service 1

# The program is read with the user's groups.
cp /bin/victim /bin/for-staff
chgrp staff /bin/for-staff
chmod 750 /bin/for-staff
as alice "for-staff null" || true
has_reports alice 2

# A set-uid program's report is root's, even where the kernel would give the user its core.
cp /bin/victim /bin/set-uid
chmod 4755 /bin/set-uid
for mode in 1 2; do
    echo $mode >/proc/sys/fs/suid_dumpable
    as alice "set-uid null" || true
    has_reports root $mode
done
[ "$(count alice)" = 2 ]

# A container's files are found under its own root, though its mounts end with the process.
mkdir /container
unshare -m sh -c 'mount -t tmpfs none /container && mkdir /container/app &&
    cp -r /lib64 /container && cp /lib/*/libc.so.6 /bin/victim /container/app &&
    LD_LIBRARY_PATH=/app exec chroot /container /app/victim null' || true
has_reports root 3
faultline show | grep __libc_start_main

# The handler has no stderr, so its errors go to the kernel's log.
chmod 000 /home/alice/.local
as alice "victim null" || true
for _ in $(seq 300); do
    dmesg | grep 'faultline: .*Permission denied' && break
    sleep 0.2
done
dmesg | grep -q 'faultline: .*Permission denied'
