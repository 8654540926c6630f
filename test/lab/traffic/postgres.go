package traffic

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/lib/pq"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-drydock/drydock/test/lab"
	"github.com/capi-drydock/drydock/test/lab/site"
)

const (
	// PostgresInstances is how many pods Postgres has: a primary and two standbys.
	PostgresInstances = 3
	// PostgreSQL takes no write during a switchover, which stops one server and promotes another.
	postgresPatience = time.Minute

	postgresVolume = `apiVersion: v1
kind: PersistentVolume
metadata: {name: %s}
spec: {storageClassName: shared, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: %s}}
`
	postgresCluster = `apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata: {name: %s}
spec:
  instances: %d
  imageName: %s
  inheritedMetadata:
    labels: {%s: %[1]s}
    # Each pod has this emptyDir on disk, which a maintenance would otherwise wait for someone to save.
    annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: scratch-data}
  postgresql: {synchronous: {method: any, number: 1}}
  storage: {storageClass: shared, size: 1Gi}
`
)

// Postgres has CloudNativePG run a database with a synchronous standby, and inserts a row five times a second
// through the primary's Service. The cluster must be one of NewPostgresCluster.
func Postgres(ctx context.Context, cluster *lab.Cluster, name string) (*Client, error) {
	if err := deployPostgres(ctx, cluster, name); err != nil {
		return nil, err
	}
	db, err := openPostgres(ctx, cluster, name)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = db.Close() })
	if err := lab.Until(ctx, "a table in "+name, func(ctx context.Context) error {
		_, err := db.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS writes (number bigint)")
		return err
	}); err != nil {
		return nil, err
	}
	c := start(ctx, name, 200*time.Millisecond, func(ctx context.Context, number int) error {
		return persist(ctx, postgresPatience, func(ctx context.Context) error {
			_, err := db.ExecContext(ctx, "INSERT INTO writes VALUES ($1)", number)
			return err
		})
	})
	c.read = func(ctx context.Context) (map[int]bool, error) {
		var numbers pq.Int64Array
		err := db.QueryRowContext(ctx, "SELECT array_agg(number) FROM writes").Scan(&numbers)
		stored := map[int]bool{}
		for _, number := range numbers {
			stored[int(number)] = true
		}
		return stored, err
	}
	return c, nil
}

func deployPostgres(ctx context.Context, cluster *lab.Cluster, name string) error {
	for i := range PostgresInstances {
		volume, err := cluster.Volume(fmt.Sprint(name, "-", i))
		if err != nil {
			return err
		}
		if _, err := cluster.Apply(ctx, fmt.Sprintf(postgresVolume, volume.Name, volume.HostPath.Path)); err != nil {
			return err
		}
	}
	// The operator's webhook may not have its route yet.
	if err := lab.Until(ctx, "CloudNativePG to accept "+name, func(ctx context.Context) error {
		_, err := cluster.Apply(ctx, fmt.Sprintf(postgresCluster, name, PostgresInstances, site.PostgresImage, lab.AppLabel))
		return err
	}); err != nil {
		return err
	}
	return WaitForPostgres(ctx, cluster, name)
}

// WaitForPostgres waits until the operator counts every instance as ready.
func WaitForPostgres(ctx context.Context, cluster *lab.Cluster, name string) error {
	_, err := cluster.Kubectl(ctx, "wait", "clusters.postgresql.cnpg.io/"+name, fmt.Sprint("--for=jsonpath={.status.readyInstances}=", PostgresInstances), "--timeout=5m")
	return err
}

func openPostgres(ctx context.Context, cluster *lab.Cluster, name string) (*sql.DB, error) {
	service, account := &corev1.Service{}, &corev1.Secret{}
	if err := errors.Join(
		cluster.Client.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: name + "-rw"}, service),
		cluster.Client.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: name + "-app"}, account),
	); err != nil {
		return nil, err
	}
	connector, err := pq.NewConnector(fmt.Sprintf("host=%s user=%s password=%s dbname=%s sslmode=require connect_timeout=2",
		service.Spec.ClusterIP, account.Data["username"], account.Data["password"], account.Data["dbname"]))
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector)
	// The writes that have waited for a switchover would otherwise take every connection that the server allows.
	db.SetMaxOpenConns(5)
	return db, nil
}
