// Package kubernetes_test checks the manifest against the Kubernetes API's own types. It is a
// module of its own, so that the product does not depend on them.
package kubernetes_test

import (
	"bufio"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	policy "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// decode refuses an unknown kind, an unknown or repeated field, and a value of the wrong type.
func decode(manifest string) (objects []runtime.Object, err error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(apps.AddToScheme(scheme), core.AddToScheme(scheme), policy.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	decoder := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer()
	documents := yaml.NewYAMLReader(bufio.NewReader(strings.NewReader(manifest)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		object, _, err := decoder.Decode(document, nil, nil)
		if err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
}

func manifest(t *testing.T) string {
	text, err := os.ReadFile("reprise.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// all returns the manifest's objects of one kind, of which there must be some.
func all[Kind runtime.Object](t *testing.T) (found []Kind) {
	objects, err := decode(manifest(t))
	for _, object := range objects {
		if wanted, ok := object.(Kind); ok {
			found = append(found, wanted)
		}
	}
	if len(found) == 0 {
		t.Fatalf("the manifest gives no %T: %v", found, err)
	}
	return found
}

func flagOf(container core.Container, name string) string {
	for _, arg := range container.Args {
		if value, ok := strings.CutPrefix(arg, name+"="); ok {
			return value
		}
	}
	return ""
}

func TestDecodingIsStrict(t *testing.T) {
	for right, wrong := range map[string]string{
		"readinessProbe:": "readynessProbe:",
		"serviceName:":    "servicename:",
		"replicas: 3":     "replicas: three",
		"  clusterIP:":    "  clusterIP: None\n  clusterIP:",
		"policy/v1":       "policy/v1beta1",
	} {
		if _, err := decode(strings.Replace(manifest(t), right, wrong, 1)); err == nil {
			t.Errorf("%q passes in place of %q", wrong, right)
		}
	}
}

func TestTheObjectsFindEachOther(t *testing.T) {
	set := all[*apps.StatefulSet](t)[0]
	selectors := []labels.Set{set.Spec.Selector.MatchLabels, all[*policy.PodDisruptionBudget](t)[0].Spec.Selector.MatchLabels}
	services := all[*core.Service](t)
	for _, service := range services {
		selectors = append(selectors, service.Spec.Selector)
	}
	for _, selector := range selectors {
		if len(selector) == 0 || !selector.AsSelector().Matches(labels.Set(set.Spec.Template.Labels)) {
			t.Errorf("%q does not select the pods", selector)
		}
	}
	if !slices.ContainsFunc(services, func(s *core.Service) bool {
		return s.Name == set.Spec.ServiceName && s.Spec.ClusterIP == core.ClusterIPNone && s.Spec.PublishNotReadyAddresses
	}) {
		t.Error("no service names the pods before they are ready")
	}
	var peers []string
	for i := range int(*set.Spec.Replicas) {
		pod := set.Name + "-" + strconv.Itoa(i)
		peers = append(peers, pod+"="+pod+"."+set.Spec.ServiceName+":7520")
	}
	if got, want := flagOf(set.Spec.Template.Spec.Containers[0], "--peers"), strings.Join(peers, ","); got != want {
		t.Errorf("--peers is %s, but the pods are %s", got, want)
	}
}

func TestTasksCannotReadTheSecret(t *testing.T) {
	pod := all[*apps.StatefulSet](t)[0].Spec.Template.Spec
	server := pod.Containers[0]
	if user, err := strconv.Atoi(flagOf(server, "--task-user")); err != nil || user == 0 || *pod.SecurityContext.RunAsUser != 0 {
		t.Error("the server must be root, and its tasks another user")
	}
	if *server.SecurityContext.AllowPrivilegeEscalation || *pod.AutomountServiceAccountToken {
		t.Error("a task could become root, or ask Kubernetes for the secret")
	}
	if mode := *pod.Volumes[0].Secret.DefaultMode; mode&0o077 != 0 || pod.SecurityContext.FSGroup != nil {
		t.Errorf("the secret has mode %o, or an fsGroup opens it", mode)
	}
}
