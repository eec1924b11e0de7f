// Package conformance holds one suite that every provider must pass, through
// its real SDK and the gateway's transport, against servers on loopback.
package conformance
