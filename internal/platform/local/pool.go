package local

import (
	"fmt"
	"math/rand/v2"
	"net"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"infergate/internal/deployer"
	"infergate/internal/spec"
)

// Free ports are picked below the range from which kernels number outgoing connections. One of those
// could otherwise take the port in the minutes before an engine listens on it.
const firstPort, lastPort = 20000, 32767

// claim is what a replica has to itself, from its first start until its last process has ended.
type claim struct {
	// Port is the one for requests.
	Port       int                 `json:"port"`
	OtherPorts []int               `json:"otherPorts"`
	Devices    map[string][]string `json:"devices"`
}

// noRoom says what a replica waits for.
type noRoom string

func (n noRoom) Error() string { return string(n) }

// pool is what the other replicas leave to one.
type pool struct {
	devices map[string][]string
	others  []claim
	// portIsFree reports whether no program on the machine listens on a port.
	portIsFree func(port int) bool
}

// poolFor needs p.mu.
func (p *Platform) poolFor(r *replica) pool {
	free := pool{devices: p.devices, portIsFree: portIsFree}
	for _, other := range p.replicas {
		if other != r {
			free.others = append(free.others, other.Claim)
		}
	}
	return free
}

// take claims all that a container needs or nothing, and keeps the port that it had if it can.
func (p pool) take(c corev1.Container, had claim) (claim, error) {
	next := claim{Devices: map[string][]string{}}
	for _, vendor := range spec.Vendors {
		wanted := devicesWanted(c, vendor)
		if wanted == 0 {
			continue
		}
		free := slices.DeleteFunc(slices.Clone(p.devices[vendor.Slot]), func(id string) bool {
			return slices.ContainsFunc(p.others, func(o claim) bool { return slices.Contains(o.Devices[vendor.Slot], id) })
		})
		if len(free) < wanted {
			return claim{}, noRoom(fmt.Sprintf("waits for %d %s: too few of the group's %d are free",
				wanted, vendor.Slot, len(p.devices[vendor.Slot])))
		}
		next.Devices[vendor.Slot] = free[:wanted]
	}
	for _, declared := range c.Ports {
		switch port := int(declared.ContainerPort); {
		case port == 0:
		case p.held(port):
			return claim{}, noRoom(fmt.Sprintf("waits for port %d, which another replica has; "+
				"for several at once, give no port and listen on $PORT", port))
		case !p.portIsFree(port):
			return claim{}, noRoom(fmt.Sprintf("waits for port %d, which another program has or the server may not use", port))
		case declared.Name == deployer.ServingPort:
			next.Port = port
		default:
			next.OtherPorts = append(next.OtherPorts, port)
		}
	}
	const attempts = 100
	for i, port := 0, had.Port; next.Port == 0; i++ {
		if i == attempts {
			return claim{}, noRoom(fmt.Sprintf("waits for a free port from %d to %d", firstPort, lastPort))
		}
		if port != 0 && !p.held(port) && !slices.Contains(next.OtherPorts, port) && p.portIsFree(port) {
			next.Port = port
		}
		port = firstPort + rand.N(lastPort-firstPort+1)
	}
	return next, nil
}

func (p pool) held(port int) bool {
	return slices.ContainsFunc(p.others, func(o claim) bool { return o.Port == port || slices.Contains(o.OtherPorts, port) })
}

func portIsFree(port int) bool {
	l, err := net.Listen("tcp", address(port))
	return err == nil && l.Close() == nil
}
