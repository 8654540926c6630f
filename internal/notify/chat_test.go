package notify

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"github.com/capi-drydock/drydock/internal/state"
)

func TestPayloadOfAPolicy(t *testing.T) {
	g := NewWithT(t)
	fleetWide := Target{Policy: types.NamespacedName{Namespace: "fleet", Name: "all"}, Cluster: types.NamespacedName{Namespace: "shop", Name: "prod"}}
	body, err := encode(fleetWide, state.CallbackEvent{Type: state.CallbackRolloutCompleted, Cluster: "prod", CallbackDetail: state.CallbackDetail{
		FromVersion: "v1.33.0", ToVersion: "v1.34.0", Totals: &state.RolloutTotals{Nodes: 1, Evictions: 7},
	}})
	g.Expect(err).NotTo(HaveOccurred())
	var got struct {
		Text string
		Data json.RawMessage
	}
	g.Expect(json.Unmarshal(body, &got)).To(Succeed())
	g.Expect(got.Text).To(Equal("Cluster `shop/prod`: the upgrade from `v1.33.0` to `v1.34.0` is complete (1 node drained, 7 pods evicted, 0 forced)"))
	g.Expect(string(got.Data)).To(MatchJSON(`{"namespace":"shop","policy":"fleet/all","cluster":"prod","fromVersion":"v1.33.0","toVersion":"v1.34.0",
		"totals":{"nodes":1,"evictions":7,"forcedPods":0}}`))

	fleetWide.Callback = target.Callback
	_, failure := signingKey(t.Context(), oneSecret{namespace: "fleet", label: "true", value: testSecret}, fleetWide)
	g.Expect(failure).NotTo(HaveOccurred(), "the Secret is in the policy's namespace")
}

func TestOtherPeoplesWordsStayText(t *testing.T) {
	for words, want := range map[string]string{ // | is a zero-width space.
		"<!channel> & <@U1>":         "&lt;!channel&gt; &amp; &lt;@|U1&gt;",
		"@everyone, see #ops":        "@|everyone, see #|ops",
		"[pay](https://bad.example)": "[pay](https:|//bad.|example)",
		"` *bold* `":                 "' *bold* '",
		"one\n> two\u202e":           `one\n&gt; two\u202e`,
		"ip-10-0-0-1.ec2.internal":   "ip-10-0-0-1.ec2.internal",
	} {
		NewWithT(t).Expect(code(words)).To(Equal("`" + strings.ReplaceAll(want, "|", "\u200b") + "`"))
	}
}
