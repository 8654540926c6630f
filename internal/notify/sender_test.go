package notify

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/capi-drydock/drydock/api/v1alpha1"
	"github.com/capi-drydock/drydock/internal/state"
)

const testSecret = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3" // Made up.

// network stands in for the resolver and the dialer, so that no test sends a packet.
type network struct {
	mu              sync.Mutex
	addrs           []string
	lookups, dialed []string
	answer          func(*http.Request, []byte) string
}

func status(line string) func(*http.Request, []byte) string {
	return func(*http.Request, []byte) string { return "HTTP/1.1 " + line + "\r\n\r\n" }
}

func (n *network) attach(s *sender) *sender {
	s.lookup = func(_ context.Context, _, host string) ([]netip.Addr, error) {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.lookups = append(n.lookups, host)
		if len(n.addrs) == 0 {
			return nil, errors.New("lookup on 192.0.2.53: no such host")
		}
		var addrs []netip.Addr
		for _, addr := range n.addrs {
			addrs = append(addrs, netip.MustParseAddr(addr))
		}
		return addrs, nil
	}
	s.dial = func(_ context.Context, _, address string) (net.Conn, error) {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.dialed = append(n.dialed, address)
		ours, theirs := net.Pipe()
		go n.serve(theirs)
		return ours, nil
	}
	return s
}

// serve ignores errors: the sender hangs up on what it does not like.
func (n *network) serve(conn net.Conn) {
	if request, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
		body, _ := io.ReadAll(request.Body)
		_, _ = io.WriteString(conn, n.answer(request, body))
	}
	_ = conn.Close()
}

func (n *network) send(g Gomega, allowed, url string) *Failure {
	var hosts Hosts
	g.Expect(hosts.Set(allowed)).To(Succeed())
	key, err := webhooks.NewWebhook(testSecret)
	g.Expect(err).NotTo(HaveOccurred())
	return n.attach(newSender(&hosts)).send(context.Background(), Target{Callback: v1alpha1.Callback{URL: url}}, key, state.CallbackEvent{ID: "msg_1", Type: state.CallbackDrained})
}

func TestOnlyAllowedAddressesAreDialled(t *testing.T) {
	for _, c := range []struct{ name, allowed, host, resolves, dialled string }{
		{"nothing by default", "", "ops.example", "203.0.113.7", ""},
		{"a name", "ops.example", "ops.example", "203.0.113.7", "203.0.113.7:80"},
		{"a name in another spelling", "Ops.Example.", "OPS.example.:8080", "203.0.113.7", "203.0.113.7:8080"},
		{"a name of the private network", "ops.example", "ops.example", "10.1.2.3", "10.1.2.3:80"},
		{"another name", "ops.example", "ops.example.other.example", "203.0.113.7", ""},
		{"a wildcard", "*.ops.example", "a.b.ops.example", "203.0.113.7", "203.0.113.7:80"},
		{"a wildcard's parent", "*.ops.example", "ops.example", "203.0.113.7", ""},
		{"a wildcard's lookalike", "*.ops.example", "devops.example", "203.0.113.7", ""},
		{"a wildcard into the private network", "*.ops.example", "a.ops.example", "10.1.2.3", ""},
		{"any name within a CIDR", "10.1.0.0/16", "ops.example", "10.1.2.3", "10.1.2.3:80"},
		{"a name outside the CIDR", "10.1.0.0/16", "ops.example", "10.2.2.3", ""},
		{"an address", "203.0.113.7", "203.0.113.7", "", "203.0.113.7:80"},
		{"an IPv6 address", "2001:db8::/32", "[2001:db8::1]", "", "[2001:db8::1]:80"},
		{"the address of an allowed name", "ops.example", "203.0.113.7", "", ""},
		{"a zone that ends like a name", "*.ops.example", "[2001:db8::1%25a.ops.example]", "", ""},
		{"a name of loopback", "ops.example", "ops.example", "127.0.0.1 ::1 0.0.0.0 ::", ""},
		{"a name of metadata", "ops.example", "ops.example", "169.254.169.254 fd00:ec2::254 100.100.100.200 168.63.129.16", ""},
		{"metadata in disguise", "ops.example", "ops.example", "::ffff:169.254.169.254 64:ff9b::a9fe:a9fe 2002:a9fe:a9fe:: fe80::1%eth0", ""},
		{"the good one of two addresses", "ops.example", "ops.example", "169.254.169.254 203.0.113.7", "203.0.113.7:80"},
		{"everything but metadata", "0.0.0.0/0,::/0", "169.254.169.254", "", ""},
		{"everything but loopback", "0.0.0.0/0,::/0", "localhost", "127.0.0.1 ::1", ""},
		{"loopback by its address", "127.0.0.1", "127.0.0.1", "", "127.0.0.1:80"},
		{"loopback by its name", "localhost", "localhost", "127.0.0.1", "127.0.0.1:80"},
	} {
		t.Run(c.name, func(t *testing.T) {
			g := NewWithT(t)
			n := &network{addrs: strings.Fields(c.resolves), answer: status("204 No Content")}
			failure := n.send(g, c.allowed, "http://"+c.host+"/hook")
			g.Expect(len(n.lookups)).To(BeNumerically("<=", 1), "a second lookup could give another address")
			if c.dialled == "" {
				g.Expect(n.dialed).To(BeEmpty())
				g.Expect(failure).To(HaveField("Reason", v1alpha1.HostNotAllowedReason))
				return
			}
			g.Expect(failure).NotTo(HaveOccurred())
			g.Expect(n.dialed).To(ConsistOf(c.dialled))
		})
	}
}

func TestRefusalTellsNothingOfTheNetwork(t *testing.T) {
	g := NewWithT(t)
	n := &network{addrs: []string{"10.9.9.9"}}
	g.Expect(n.send(g, "ops.example", "http://db.internal")).NotTo(Succeed())
	g.Expect(n.lookups).To(BeEmpty())
	g.Expect(n.send(g, "10.1.0.0/16", "http://db.internal")).To(Equal((&network{}).send(g, "10.1.0.0/16", "http://db.internal")))
}

func TestAnswersAreNeitherFollowedNorShown(t *testing.T) {
	t.Setenv("HTTP_PROXY", "http://203.0.113.99:3128")
	for answer, message := range map[string]string{
		"HTTP/1.1 307 private\r\nLocation: http://ops.example/private\r\n\r\n": "the receiver answered 307, and redirects are not followed",
		"HTTP/1.1 500 private\r\nContent-Length: 7\r\n\r\nprivate":             "the receiver answered 500",
		"SSH-2.0-private\r\n": "the connection to the receiver failed, or its answer was not HTTP",
		"HTTP/1.1 200 OK\r\nX: " + strings.Repeat("x", 2*maxHeaderBytes) + "\r\n\r\n": "the connection to the receiver failed, or its answer was not HTTP",
	} {
		g := NewWithT(t)
		n := &network{addrs: []string{"203.0.113.7"}, answer: func(*http.Request, []byte) string { return answer }}
		g.Expect(n.send(g, "ops.example", "http://ops.example")).To(Equal(&Failure{Reason: v1alpha1.DeliveryFailedReason, Message: message}))
		g.Expect(n.dialed).To(ConsistOf("203.0.113.7:80"))
	}
}

func TestBadHostsAreRefused(t *testing.T) {
	for _, entry := range []string{"*", "https://ops.example", "ops.example:443", "ops.*.example", "10.0.0.0/33", "ops.example/hook"} {
		NewWithT(t).Expect(new(Hosts).Set("ok.example," + entry)).To(MatchError(ContainSubstring(entry)))
	}
}

func FuzzHosts(f *testing.F) {
	f.Add("ops.example,*.example,0.0.0.0/0,::/0,::ffff:0:0/96", "a.example")
	f.Add("localhost,169.0.0.0/8", "localhost")
	f.Fuzz(func(t *testing.T, list, host string) {
		var hosts Hosts
		if hosts.Set(list) != nil {
			return
		}
		metadata := netip.MustParseAddr("169.254.169.254")
		for _, network := range hosts.networks {
			if network.Contains(metadata) && network.Bits() >= 16 {
				return
			}
		}
		NewWithT(t).Expect(hosts.allows(host, metadata)).To(BeFalse())
	})
}
