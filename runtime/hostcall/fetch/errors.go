package fetch

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/url"
	"syscall"
)

// PlainError says in plain words why a request over the network failed. An error of another kind keeps its text.
func PlainError(err error) string {
	if quoted, is := errors.AsType[*url.Error](err); is {
		err = quoted.Err
	}
	lookup, lookupFailed := errors.AsType[*net.DNSError](err)
	network, isNetwork := errors.AsType[net.Error](err)
	switch {
	case lookupFailed && lookup.IsNotFound:
		return "there is no host named " + lookup.Name
	case lookupFailed:
		return "the name " + lookup.Name + " could not be looked up"
	case errors.Is(err, context.Canceled):
		return "it was stopped before the answer came"
	case isNetwork && network.Timeout():
		return "no answer came in time"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "the connection was refused"
	case errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.ENETUNREACH):
		return "there is no route to the host"
	case errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE), errors.Is(err, net.ErrClosed),
		errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "the connection was closed before the whole answer came"
	}
	return plainTLSError(err)
}

func plainTLSError(err error) string {
	if _, is := errors.AsType[x509.UnknownAuthorityError](err); is {
		return "the host's certificate is from an unknown authority"
	}
	if _, is := errors.AsType[x509.HostnameError](err); is {
		return "the host's certificate is for another name"
	}
	if invalid, is := errors.AsType[x509.CertificateInvalidError](err); is && invalid.Reason == x509.Expired {
		return "the host's certificate has expired, or is not yet valid"
	}
	if _, is := errors.AsType[tls.RecordHeaderError](err); is {
		return "the host does not speak https on that port"
	}
	return err.Error()
}
