package kube

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"infergate/internal/deployer"
)

func TestOnlyWhatKubernetesValidatesMakesAnotherShape(t *testing.T) {
	shapeFor := func(name string, change func(*corev1.PodTemplateSpec)) shape {
		template := corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{deployer.LabelDeployment: name + "-id", "group": name}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Args: []string{name}, Env: []corev1.EnvVar{{Name: "A", Value: name}}}}},
		}
		change(&template)
		defer func() {
			assert.Equal(t, []string{name}, template.Spec.Containers[0].Args, "the template is left as it is")
		}()
		return shapeOf(deployer.Owner{Prefix: name}, template)
	}
	now, known := time.Now(), newShapes()
	same := func(*corev1.PodTemplateSpec) {}
	known.accept(shapeFor("a", same), now)

	assert.True(t, known.valid(shapeFor("b", same), now))
	assert.False(t, known.valid(shapeFor("b", same), now.Add(shapeTTL)))
	for what, change := range map[string]func(*corev1.PodTemplateSpec){
		"a label":           func(t *corev1.PodTemplateSpec) { t.Labels["group"] = "no spaces" },
		"a variable's name": func(t *corev1.PodTemplateSpec) { t.Spec.Containers[0].Env[0].Name = "A=" },
		"a policy":          func(t *corev1.PodTemplateSpec) { t.Spec.DNSPolicy = "Sometimes" },
	} {
		assert.False(t, known.valid(shapeFor("b", change), now), what)
	}
}
