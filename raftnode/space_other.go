//go:build !linux

package raftnode

import "errors"

func allocate(string, int64) error { return errors.ErrUnsupported }
