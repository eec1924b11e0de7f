//go:build !linux

package wire

import "errors"

func socketPair() ([2]int, error) { return [2]int{}, errors.ErrUnsupported }
