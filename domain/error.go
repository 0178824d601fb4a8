package domain

import (
	"errors"
	"fmt"
)

// Code sorts the errors that a caller can mend. Each face maps it to its own protocol in one table.
type Code string

// The codes.
const (
	CodeInvalid      Code = "invalid"
	CodeUnauthorized Code = "unauthorized"
	CodeForbidden    Code = "forbidden"
	CodeNotFound     Code = "not_found"
	CodeConflict     Code = "conflict"
	CodeUnavailable  Code = "unavailable"
	CodeInternal     Code = "internal"
)

// Error is a refusal whose message is meant for the caller.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an *Error.
func Errorf(code Code, format string, args ...any) error {
	return &Error{code, fmt.Sprintf(format, args...)}
}

// Invalid returns an *Error for bad input.
func Invalid(format string, args ...any) error { return Errorf(CodeInvalid, format, args...) }

// NotFound returns an *Error for what does not exist, or is another account's.
func NotFound(format string, args ...any) error { return Errorf(CodeNotFound, format, args...) }

// CodeOf returns the code of an *Error, and CodeInternal for any other error.
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return CodeInternal
}
