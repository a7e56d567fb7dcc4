package localcluster

import (
	"fmt"
	"math/rand/v2"
	"net"
)

// Ports are taken from below the range that Linux and macOS hand to outgoing connections.
const (
	lowestPort  = 10_000
	highestPort = 32_000
	portTries   = 1_000
)

// Port is a loopback TCP port that no other caller of this package, in any process, is
// given until it is released. It stays reserved while nothing listens on it.
type Port struct {
	// lock is the UDP port of the same number, which the kernel frees if its holder dies.
	lock net.PacketConn
}

// ReservePort reserves the preferred port or, if that is zero or taken, a free one.
func ReservePort(preferred int) (*Port, error) {
	var err error
	number := preferred
	for range portTries {
		if number != 0 {
			var port *Port
			port, err = reserve(number)
			if err == nil {
				return port, nil
			}
		}
		number = lowestPort + rand.IntN(highestPort-lowestPort)
	}
	return nil, fmt.Errorf("no free loopback port: %w", err)
}

func reserve(number int) (*Port, error) {
	address := fmt.Sprintf("127.0.0.1:%d", number)
	lock, err := net.ListenPacket("udp", address)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		lock.Close()
		return nil, err
	}
	listener.Close()
	return &Port{lock}, nil
}

// Address returns "127.0.0.1:port".
func (p *Port) Address() string { return p.lock.LocalAddr().String() }

// Release ends the reservation.
func (p *Port) Release() { p.lock.Close() }
