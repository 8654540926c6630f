package state_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/capi-drydock/drydock/internal/state"
)

func TestStoredFormatOfForcedPods(t *testing.T) {
	g := NewWithT(t)
	g.Expect(state.ParseForcedPods("shop/db-0, shop/db-1,")).To(Equal([]state.ForcedPod{{Name: "shop/db-0"}, {Name: "shop/db-1"}}), "version 1")

	mixed := []state.ForcedPod{{Name: "shop/db-0", UID: "3f2a"}, {Name: "shop/db-1"}}
	g.Expect(state.FormatForcedPods(mixed)).To(Equal("shop/db-0@3f2a,shop/db-1"))
	g.Expect(state.ParseForcedPods("shop/db-0@3f2a,shop/db-1")).To(Equal(mixed))
}
