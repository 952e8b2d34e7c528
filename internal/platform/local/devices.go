package local

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"infergate/internal/config"
	"infergate/internal/fault"
)

// deviceKind is an accelerator that a variable can share out among processes.
type deviceKind struct {
	slot     string
	resource corev1.ResourceName
	variable string
	// files matches one file for each device of the machine.
	files string
}

var deviceKinds = []deviceKind{
	{"cuda.device", "nvidia.com/gpu", "CUDA_VISIBLE_DEVICES", "/dev/nvidia[0-9]*"},
	{"rocm.device", "amd.com/gpu", "ROCR_VISIBLE_DEVICES", "/sys/module/amdgpu/drivers/pci:amdgpu/*:*:*.*"},
	{"gaudi2.device", "habana.ai/gaudi", "HABANA_VISIBLE_MODULES", "/sys/module/habanalabs/drivers/pci:habanalabs/*:*:*.*"},
	{"ascend.device", "huawei.com/Ascend910", "ASCEND_RT_VISIBLE_DEVICES", "/dev/davinci[0-9]*"},
	{"tpu.device", "google.com/tpu", "TPU_VISIBLE_CHIPS", "/dev/accel[0-9]*"},
}

func (k deviceKind) wantedBy(c corev1.Container) int {
	amount, ok := c.Resources.Limits[k.resource]
	if !ok {
		amount = c.Resources.Requests[k.resource]
	}
	return int(amount.Value())
}

// detect lists the devices that the server itself may use.
func (k deviceKind) detect() []string {
	if visible, ok := os.LookupEnv(k.variable); ok {
		ids := strings.FieldsFunc(visible, func(r rune) bool { return r == ',' || r == ' ' })
		// CUDA reads up to the first invalid index, and -1 is the usual way to hide all.
		if end := slices.Index(ids, "-1"); end >= 0 {
			return ids[:end]
		}
		return ids
	}
	files, _ := filepath.Glob(k.files)
	ids := make([]string, len(files))
	for i := range ids {
		ids[i] = strconv.Itoa(i)
	}
	return ids
}

// groupDevices lists a group's devices by slot.
func groupDevices(group config.Group) (map[string][]string, error) {
	var slots []string
	detected := map[string][]string{}
	for _, kind := range deviceKinds {
		slots = append(slots, kind.slot)
		detected[kind.slot] = kind.detect()
	}
	if group.Devices == nil {
		return detected, nil
	}
	for slot, ids := range group.Devices {
		if !slices.Contains(slots, slot) {
			return nil, fmt.Errorf("resource group %s: devices has %q; use %s", group.Name, slot, fault.List("or", slots))
		}
		if len(slices.Compact(slices.Sorted(slices.Values(ids)))) != len(ids) {
			return nil, fmt.Errorf("resource group %s: devices lists a %s twice", group.Name, slot)
		}
	}
	return group.Devices, nil
}
