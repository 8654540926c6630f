package lifecycle

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/capi-drydock/drydock/api/v1alpha1"
)

// listActive returns a namespace's NodeMaintenances in Cordon and Drain, with only what a hold depends on.
// Every answer waits for this list, and decoding statuses and managed fields would be most of its time.
func listActive(ctx context.Context, api rest.Interface, namespace string) ([]v1alpha1.NodeMaintenance, error) {
	body, err := api.Get().Namespace(namespace).Resource("nodemaintenances").
		Param("fieldSelector", "spec.stage!="+string(v1alpha1.StageIdle)+",spec.stage!="+string(v1alpha1.StageComplete)).DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	var list struct {
		Items []struct {
			Metadata struct {
				Name              string       `json:"name"`
				DeletionTimestamp *metav1.Time `json:"deletionTimestamp"`
			} `json:"metadata"`
			Spec struct {
				ClusterName string         `json:"clusterName"`
				Stage       v1alpha1.Stage `json:"stage"`
				Reason      string         `json:"reason"`
			} `json:"spec"`
		} `json:"items"`
	}
	if err := json.Unmarshal(body, &list); err != nil {
		return nil, err
	}
	active := make([]v1alpha1.NodeMaintenance, len(list.Items))
	for i, item := range list.Items {
		active[i].ObjectMeta = metav1.ObjectMeta{Name: item.Metadata.Name, DeletionTimestamp: item.Metadata.DeletionTimestamp}
		active[i].Spec = v1alpha1.NodeMaintenanceSpec{ClusterName: item.Spec.ClusterName, Stage: item.Spec.Stage, Reason: item.Spec.Reason}
	}
	return active, nil
}
