package notify

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/capi-drydock/drydock/internal/state"
	"github.com/capi-drydock/drydock/internal/text"
)

// chatText returns an event as one line in Slack's markup.
func chatText(what state.CallbackType, d payloadData) string {
	var news string
	maintenance, node := code(d.Maintenance), code(d.Node)
	rollout := "the rollout"
	if d.ToVersion != d.FromVersion && d.FromVersion != "" && d.ToVersion != "" {
		rollout = fmt.Sprintf("the upgrade from %s to %s", code(d.FromVersion), code(d.ToVersion))
	}
	switch what {
	case state.CallbackNodeDrained:
		news = fmt.Sprintf("node %s is drained for maintenance %s", node, maintenance)
	case state.CallbackNodeGaveUp:
		news = fmt.Sprintf("maintenance %s has given up on node %s", maintenance, node)
	case state.CallbackDrained:
		news = fmt.Sprintf("maintenance %s is drained", maintenance)
	case state.CallbackCompleted:
		news = fmt.Sprintf("maintenance %s is complete", maintenance)
	case state.CallbackCancelled:
		news = fmt.Sprintf("maintenance %s has ended before it was drained", maintenance)
	case state.CallbackRolloutStarted:
		news = rollout + " has started"
	case state.CallbackRolloutHeld:
		news = rollout + " is held"
	case state.CallbackRolloutCompleted:
		news = rollout + " is complete"
	case state.CallbackCheckFailed:
		news = fmt.Sprintf("check %s fails", code(d.Check))
	case state.CallbackDrainBlocked:
		news = fmt.Sprintf("the drain of node %s is blocked", node)
	}
	if c := d.Counts; c != nil {
		news += fmt.Sprintf(" (%d of %s drained, %d given up)", c.Drained, text.Count(c.Selected, "node"), c.GaveUp)
	}
	if t := d.Totals; t != nil {
		news += fmt.Sprintf(" (%s drained, %s evicted, %d forced)", text.Count(t.Nodes, "node"), text.Count(t.Evictions, "pod"), t.ForcedPods)
	}
	if d.Message != "" {
		news += ": " + code(d.Message)
	}
	return fmt.Sprintf("Cluster %s: %s", code(d.Namespace+"/"+d.Cluster), news)
}

var (
	// escaper takes out the three characters that Slack reserves for mentions and links, and the one that ends code.
	escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'")
	// linkable matches where a chat would see a mention or an address in plain text.
	linkable = regexp.MustCompile(`([@#])(\pL)|(:)(//)|(\.)(\pL\pL)`)
	// objectName matches what people copy from a message, and so must stay as it is.
	objectName = regexp.MustCompile(`^([-a-z0-9]+/)?[-.a-z0-9]+$`)
)

// code returns other people's words as inline code, in which a chat shows no markup. A zero-width space breaks up what it
// might still turn into a mention or a link.
func code(s string) string {
	if s = text.Plain(s); !objectName.MatchString(s) {
		s = linkable.ReplaceAllString(s, "$1$3$5\u200b$2$4$6")
	}
	return "`" + escaper.Replace(s) + "`"
}
