package podman

import (
	"cmp"
	"net"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

func getPeerUID(conn *net.UnixConn) (uid int, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	controlErr := raw.Control(func(fd uintptr) {
		var peer *unix.Ucred
		if peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
			uid = int(peer.Uid)
		}
	})
	return uid, cmp.Or(err, controlErr)
}

// startWithDeathSignal starts a process that receives SIGTERM when this one exits.
func startWithDeathSignal(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	return cmd.Start()
}
