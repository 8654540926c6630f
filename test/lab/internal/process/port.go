package process

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// claims has a UDP socket for each port that this process has handed out. It keeps the number from the lab's other
// processes, and leaves the TCP port free. Nothing reads it: the garbage collector would close a socket that nobody holds.
var claims sync.Map

// Listen listens on a free loopback port. It lies below the range that the kernel gives to outgoing
// connections, so it stays free while its owner is down.
func Listen() (net.Listener, error) {
	var err error
	for range 1000 {
		port := 12000 + rand.IntN(20000)
		var claim net.PacketConn
		if claim, err = net.ListenPacket("udp", Address(port)); err != nil {
			continue
		}
		claims.Store(port, claim)
		var listener net.Listener
		if listener, err = net.Listen("tcp", Address(port)); err == nil {
			return listener, nil
		}
	}
	return nil, fmt.Errorf("no free loopback port: %w", err)
}

// FreePorts fills in ports for other programs to listen on.
func FreePorts(ports ...*int) error {
	for _, port := range ports {
		listener, err := Listen()
		if err != nil {
			return err
		}
		*port = listener.Addr().(*net.TCPAddr).Port
		if err := listener.Close(); err != nil {
			return err
		}
	}
	return nil
}

// Address is the loopback address with that port.
func Address(port int) string {
	return fmt.Sprintf("127.0.0.1:%d", port)
}
