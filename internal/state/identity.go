package state

import (
	"crypto/sha256"
	"encoding/hex"
)

// digestLength is that of a Digest, in characters.
const digestLength = 8

// Digest stands for a name or an id in a record, which has no room for thousands of those.
type Digest string

// DigestOf returns the Digest of some strings. It is part of the stored format.
func DigestOf(parts ...string) Digest {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(append([]byte(part), 0))
	}
	return Digest(hex.EncodeToString(hash.Sum(nil)[:digestLength/2]))
}

// Identity tells a node and its Machine from later ones of the same names, and says which group replaces them.
type Identity struct{ Machine, Node, Group Digest }

func (i Identity) encode() string { return string(i.Machine + i.Node + i.Group) }

func decodeIdentity(s string) (Identity, bool) {
	if len(s) != 3*digestLength {
		return Identity{}, false
	}
	return Identity{Machine: Digest(s[:digestLength]), Node: Digest(s[digestLength : 2*digestLength]), Group: Digest(s[2*digestLength:])}, true
}
