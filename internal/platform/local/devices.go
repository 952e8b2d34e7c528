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
	"infergate/internal/spec"
)

// deviceFiles has, by slot, a pattern that matches one file for each device of the machine.
var deviceFiles = map[string]string{
	spec.SlotCUDA:   "/dev/nvidia[0-9]*",
	spec.SlotROCm:   "/sys/module/amdgpu/drivers/pci:amdgpu/*:*:*.*",
	spec.SlotGaudi:  "/sys/module/habanalabs/drivers/pci:habanalabs/*:*:*.*",
	spec.SlotAscend: "/dev/davinci[0-9]*",
	spec.SlotTPU:    "/dev/accel[0-9]*",
}

func devicesWanted(c corev1.Container, vendor spec.Vendor) int {
	amount := c.Resources.Limits[corev1.ResourceName(vendor.Resource)]
	return int(amount.Value())
}

// detect lists the devices that the server itself may use.
func detect(vendor spec.Vendor) []string {
	if visible, ok := os.LookupEnv(vendor.Visible); ok {
		ids := strings.FieldsFunc(visible, func(r rune) bool { return r == ',' || r == ' ' })
		// CUDA reads up to the first invalid index, and -1 is the usual way to hide all.
		if end := slices.Index(ids, "-1"); end >= 0 {
			return ids[:end]
		}
		return ids
	}
	files, _ := filepath.Glob(deviceFiles[vendor.Slot])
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
	for _, vendor := range spec.Vendors {
		slots = append(slots, vendor.Slot)
		detected[vendor.Slot] = detect(vendor)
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
