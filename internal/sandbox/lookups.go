package sandbox

import (
	"net"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/dns/dnsmessage"
)

const (
	maxLookups   = 64
	maxQuerySize = 512
)

// lookups is the sandbox's name server. It knows no name, and remembers which
// were asked for, so that a denial can name the host.
type lookups struct {
	mu    sync.Mutex
	names []string
}

func (l *lookups) serve(socket net.PacketConn) {
	query := make([]byte, maxQuerySize)
	for {
		n, client, err := socket.ReadFrom(query)
		if err != nil {
			return
		}
		if name, answer, err := refuseQuery(query[:n]); err == nil {
			l.remember(name)
			_, _ = socket.WriteTo(answer, client)
		}
	}
}

// refuseQuery returns the name that a query asks for, and the answer NXDOMAIN.
func refuseQuery(query []byte) (name string, answer []byte, err error) {
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil {
		return "", nil, err
	}
	question, err := parser.Question()
	if err != nil {
		return "", nil, err
	}
	reply := dnsmessage.Message{
		Header: dnsmessage.Header{
			ID: header.ID, Response: true, RCode: dnsmessage.RCodeNameError,
			RecursionDesired: header.RecursionDesired, RecursionAvailable: true,
		},
		Questions: []dnsmessage.Question{question},
	}
	answer, err = reply.Pack()
	return strings.ToLower(strings.TrimSuffix(question.Name.String(), ".")), answer, err
}

func (l *lookups) remember(name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.names) < maxLookups && isHostName(name) && !slices.Contains(l.names, name) {
		l.names = append(l.names, name)
	}
}

func (l *lookups) list() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.names)
}

// isHostName accepts only names that are safe to print in a command to paste.
func isHostName(name string) bool {
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || label[0] == '-' || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
			return false
		}
	}
	return !strings.HasSuffix(name, ".arpa")
}
