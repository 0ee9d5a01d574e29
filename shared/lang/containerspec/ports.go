package containerspec

import (
	"cmp"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
)

// maxPorts bounds the expansion of port ranges.
const maxPorts = 1024

// A Port is a published port of a container.
type Port struct {
	Address   string `json:"address,omitempty"` // empty is loopback
	Host      uint16 `json:"host,omitempty"`    // zero is any free one
	Container uint16 `json:"container"`
	Protocol  string `json:"protocol"`
}

// addPort parses [[ADDRESS:][HOST]:]CONTAINER[/PROTOCOL], where both ports may be ranges of equal size.
func (s *Spec) addPort(entry string) error {
	rest, protocol, _ := strings.Cut(entry, "/")
	rest, containerPorts := cutLastField(rest)
	address, hostPorts := cutLastField(rest)
	port := Port{Address: strings.Trim(address, "[]"), Protocol: strings.ToLower(cmp.Or(protocol, "tcp"))}

	var count, hostCount int
	port.Container, count = parsePortRange(containerPorts)
	hostCount = count
	if hostPorts != "" && hostPorts != "0" {
		port.Host, hostCount = parsePortRange(hostPorts)
	}
	_, err := netip.ParseAddr(port.Address)
	if count == 0 || hostCount != count || port.Address != "" && err != nil || port.Protocol != "tcp" && port.Protocol != "udp" {
		return fmt.Errorf("%q is not [[ADDRESS:]HOST:]CONTAINER[/tcp|/udp]", entry)
	}
	if len(s.Ports)+count > maxPorts {
		return fmt.Errorf("more than %d published ports", maxPorts)
	}
	for range count {
		s.Ports = append(s.Ports, port)
		port.Container++
		if port.Host != 0 {
			port.Host++
		}
	}
	return nil
}

// cutLastField splits text at its last colon. Without a colon, text is the last field.
func cutLastField(text string) (rest, lastField string) {
	if rest, lastField, found := strings.CutLast(text, ":"); found {
		return rest, lastField
	}
	return "", text
}

// parsePortRange parses PORT or FIRST-LAST. count is zero if text is invalid.
func parsePortRange(text string) (first uint16, count int) {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	low, lowErr := strconv.ParseUint(from, 10, 16)
	high, highErr := strconv.ParseUint(to, 10, 16)
	if lowErr != nil || highErr != nil || low == 0 || high < low {
		return 0, 0
	}
	return uint16(low), int(high-low) + 1
}
