package lab

import (
	"io"
	"net"

	"github.com/capi-drydock/drydock/test/lab/internal/process"
)

// service passes each new connection to the next replica that takes it. It does not end TLS.
type service struct {
	listener net.Listener
	replicas []*Replica
}

func newService(replicas []*Replica) (*service, error) {
	listener, err := process.Listen()
	if err != nil {
		return nil, err
	}
	s := &service{listener: listener, replicas: replicas}
	go func() {
		for turn := 0; ; turn++ {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go s.forward(conn, turn)
		}
	}()
	return s, nil
}

// forward ignores errors: each is the end of the connection, which the client sees.
func (s *service) forward(conn net.Conn, turn int) {
	defer func() { _ = conn.Close() }()
	for i := range s.replicas {
		r := s.replicas[(turn+i)%len(s.replicas)]
		if r.frozen.Load() {
			continue
		}
		backend, err := net.Dial("tcp", process.Address(r.port))
		if err != nil {
			continue
		}
		go func() {
			_, _ = io.Copy(backend, conn)
			_ = backend.Close()
		}()
		_, _ = io.Copy(conn, backend)
		return
	}
}

func (s *service) close() {
	_ = s.listener.Close()
}
