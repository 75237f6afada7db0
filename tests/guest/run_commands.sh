#!/bin/busybox sh
# The first process of the guests that scripts/systems/arm64-kernel starts. It runs each line that
# comes from the console, and then prints its status.
[ $$ = 1 ] || exit 2
/bin/busybox --install -s /bin
export PATH=/bin
mkdir -p /proc /dev /tmp /var/tmp
mount -t proc proc /proc
mount -t devtmpfs dev /dev
ln -s /proc/self/fd /dev/fd
ip link set lo up
for module in /modules/"$(uname -r)"/*.ko; do
    insmod "$module"
done
stty -echo
ulimit -c 0

# run_for FOLDER COMMAND...: runs the command in a new /work, and then copies that to the folder.
run_for() {
    folder=$1
    shift
    rm -rf /work && mkdir /work
    (cd /work && exec "$@" >stdout 2>stderr)
    status=$?
    cp -r /work/. "$folder"
    return $status
}

echo "status 0"
while read -r line; do
    eval "$line" </dev/null
    echo "status $?"
done
