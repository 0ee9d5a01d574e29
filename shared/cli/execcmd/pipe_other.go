//go:build !linux

package execcmd

import (
	"context"
	"errors"
	"io"
	"os"
)

func reopenPipe(context.Context, *os.File) (io.Writer, error) { return nil, errors.ErrUnsupported }
