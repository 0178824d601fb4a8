package main

import (
	"fmt"
	"net"

	"github.com/coreos/go-systemd/v22/activation"

	"github.com/hookwell/hookwell/ingress/server"
)

// takeSockets gives the server the sockets that systemd has passed, if it has. They outlive the process, so during a
// restart connections wait and are not refused.
func takeSockets(config *server.Config) error {
	for _, file := range activation.Files(true) {
		listener, err := net.FileListener(file)
		file.Close()
		tcp, isTCP := listener.(*net.TCPListener)
		if err != nil || !isTCP {
			return fmt.Errorf("the socket %q that was passed to the server is not one that listens for TCP", file.Name())
		}
		socket := &config.Socket
		if file.Name() == "admin" {
			socket, config.AdminListen = &config.AdminSocket, tcp.Addr().String()
		}
		if *socket != nil {
			return fmt.Errorf("the socket %q is one too many: pass one for senders, and at most one named admin", file.Name())
		}
		*socket = tcp
	}
	return nil
}
