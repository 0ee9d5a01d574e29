package shim

import (
	"net"
	"strconv"
	"sync"
	"time"
)

// startForwarding forwards port on both 127.0.0.1 and ::1, because localhost may resolve to
// either. An empty target means the same port of the host. It returns the port that it bound.
func (s *server) startForwarding(protocol, port, target string) (string, error) {
	if protocol == "udp" {
		return listenUDP(port, target)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+port)
	if err != nil {
		return "", err
	}
	portNumber := listener.Addr().(*net.TCPAddr).Port
	dial := func() (net.Conn, error) { return net.Dial("tcp", target) }
	if target == "" {
		dial = func() (net.Conn, error) { return s.dialHost(portNumber) }
	}
	go forwardTCP(listener, dial)
	port = strconv.Itoa(portNumber)
	if listener, err := net.Listen("tcp", "[::1]:"+port); err == nil {
		go forwardTCP(listener, dial)
	}
	return port, nil
}

func (s *server) dialHost(port int) (net.Conn, error) {
	conn, err := net.Dial("unix", s.socket)
	if err == nil {
		_, _ = conn.Write(frame{kind: kindDial, id: uint32(port)}.encodeHeader()) // spliceConns detects a broken connection
	}
	return conn, err
}

func forwardTCP(listener net.Listener, dial func() (net.Conn, error)) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			if server, err := dial(); err == nil {
				spliceConns(client, server)
			} else {
				client.Close()
			}
		}()
	}
}

const (
	maxDatagramBytes = 64 << 10
	udpIdleTimeout   = time.Minute // after which a client's socket is closed
)

func listenUDP(port, target string) (string, error) {
	socket, err := net.ListenPacket("udp", "127.0.0.1:"+port)
	if err != nil {
		return "", err
	}
	go forwardUDP(socket, target)
	port = strconv.Itoa(socket.LocalAddr().(*net.UDPAddr).Port)
	if socket, err := net.ListenPacket("udp", "[::1]:"+port); err == nil {
		go forwardUDP(socket, target)
	}
	return port, nil
}

// forwardUDP dials target once for each client address, so that each reply can be routed to its client.
func forwardUDP(socket net.PacketConn, target string) {
	var servers sync.Map // net.Conn by client address
	for datagram := make([]byte, maxDatagramBytes); ; {
		n, client, err := socket.ReadFrom(datagram)
		if err != nil {
			return
		}
		existing, _ := servers.Load(client.String())
		server, ok := existing.(net.Conn)
		if !ok {
			server, err = net.Dial("udp", target)
			if err != nil {
				continue
			}
			servers.Store(client.String(), server)
			go func() {
				defer server.Close()
				defer servers.Delete(client.String())
				relayReplies(server, socket, client)
			}()
		}
		_ = server.SetReadDeadline(time.Now().Add(udpIdleTimeout))
		_, _ = server.Write(datagram[:n]) // datagrams may be lost
	}
}

func relayReplies(server net.Conn, socket net.PacketConn, client net.Addr) {
	for datagram := make([]byte, maxDatagramBytes); ; {
		n, err := server.Read(datagram)
		if err != nil {
			return
		}
		_, _ = socket.WriteTo(datagram[:n], client)
	}
}
