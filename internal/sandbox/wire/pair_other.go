//go:build !linux

package wire

import "errors"

const closeOnExec = 0

func socketPair() ([2]int, error) { return [2]int{}, errors.ErrUnsupported }
