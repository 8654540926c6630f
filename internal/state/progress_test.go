package state

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const progressV1 = `{"version":1,"step":{"beganAt":"2027-03-01T12:00:00.000001Z","endedAt":"2027-03-01T12:01:00.000002Z",` +
	`"after":"2027-03-01T11:00:00.000000Z","unproven":true,"nodes":["a0"],"groups":["a"],"controlPlane":true,"sets":["a-new"],` +
	`"moved":{"workloads":[{"kind":"Deployment","namespace":"shop","name":"web","unavailable":1}],"all":true}},"failedSets":["a-bad"],` +
	`"domains":[{"key":"zone","value":"a","groups":["a"]}],"rollout":{"pendingSince":"2027-03-01T10:00:00Z","version":"v1.34.0","class":"next",` +
	`"templates":[{"group":"01","refs":"02"}],"newVersion":true,"newClass":true,"slot":true,"heldSince":"2027-03-01T10:01:00Z","begun":true},` +
	`"settled":{"version":"v1.33.0","class":"first","soakStart":"2027-02-01T00:00:00Z"}}`

func TestProgressKeepsItsFormat(t *testing.T) {
	g := NewWithT(t)
	read := func(value string) Progress {
		return ReadProgress(&metav1.ObjectMeta{Annotations: map[string]string{ProgressAnnotation: value}})
	}
	g.Expect(read(progressV1).Encode()).To(Equal(progressV1))
	g.Expect(read(progressV1).HasSlot()).To(BeTrue())
	for _, unreadable := range []string{"", "{", `{"version":2,"failedSets":["a"]}`, `{"failedSets":["a"]}`} {
		g.Expect(read(unreadable).Encode()).To(BeEmpty(), unreadable)
	}
}

func TestABaselineKeepsTheBetterFigureAndItsBound(t *testing.T) {
	g := NewWithT(t)
	of := func(name string, unavailable int32) Baseline {
		return Baseline{Workloads: []Workload{{Kind: "Deployment", Name: name, Unavailable: unavailable}}}
	}
	g.Expect(of("web", 0).Merge(of("web", 2))).To(Equal(of("web", 0)))
	g.Expect(of("web", 2).Merge(of("web", 1))).To(Equal(of("web", 1)))

	many := of("broken", 1)
	for i := range maxBaseline {
		many = many.Merge(of(fmt.Sprint(i), 0))
	}
	g.Expect(many).To(Equal(Baseline{Workloads: of("broken", 1).Workloads, All: true}))
}
