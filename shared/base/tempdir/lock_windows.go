package tempdir

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// removalTimeout allows a killed process or a virus scanner to close its files.
const removalTimeout = 3 * time.Second

// lockDir creates a kernel object named after the directory, which exists until its handle is closed. An open
// handle to the directory itself would block renames and deletes.
func lockDir(dir string, _ fs.FileInfo) (io.Closer, error) {
	if !isOwnedByUser(dir) {
		return nil, errNotOwned
	}
	path, absErr := filepath.Abs(dir)
	path, linkErr := filepath.EvalSymlinks(path) // which also spells out short names
	if err := errors.Join(absErr, linkErr); err != nil {
		return nil, err
	}
	name := fmt.Sprintf(`Global\%s%x`, namePrefix, sha256.Sum256([]byte(strings.ToUpper(path))))
	event, err := windows.CreateEvent(nil, 0, 0, windows.StringToUTF16Ptr(name))
	if event == 0 {
		return nil, errors.ErrUnsupported
	}
	held := os.NewFile(uintptr(event), name)
	// The previous holder may have removed the directory before unlocking, and another process may have recreated
	// it.
	if err != nil || !isOwnedByUser(dir) {
		held.Close()
		return nil, ErrBusy
	}
	return held, nil
}

// isOwnedByUser compares the owner with that of what we create: the user or, when elevated, the administrators.
func isOwnedByUser(dir string) bool {
	security, err := windows.GetNamedSecurityInfo(dir, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return false
	}
	owner, _, err := security.Owner()
	if err != nil || owner == nil {
		return false
	}
	for _, class := range []uint32{windows.TokenUser, windows.TokenOwner} {
		var info struct { // both start with a pointer to the bytes after them
			sid *windows.SID
			_   [128]byte
		}
		size := uint32(unsafe.Sizeof(info))
		err := windows.GetTokenInformation(windows.GetCurrentProcessToken(), class, (*byte)(unsafe.Pointer(&info)), size, &size)
		if err == nil && owner.Equals(info.sid) {
			return true
		}
	}
	return false
}
