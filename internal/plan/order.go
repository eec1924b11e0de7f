package plan

import "slices"

// Ordered returns the tasks of a valid plan so that each follows those it comes
// after. Of the tasks that could be next, the first in the file is.
func (p Plan) Ordered() []Task {
	tasks := make([]Task, 0, len(p.Tasks))
	for _, i := range p.order() {
		tasks = append(tasks, p.Tasks[i])
	}
	return tasks
}

func (p Plan) index() map[string]int {
	index := make(map[string]int, len(p.Tasks))
	for i, task := range p.Tasks {
		index[task.ID] = i
	}
	return index
}

// order leaves out the tasks that a cycle holds up.
func (p Plan) order() []int {
	index := p.index()
	waitsFor := make([]int, len(p.Tasks))
	followers := make([][]int, len(p.Tasks))
	var free, order []int
	for i, task := range p.Tasks {
		for _, id := range task.After {
			if before, known := index[id]; known {
				waitsFor[i]++
				followers[before] = append(followers[before], i)
			}
		}
		if waitsFor[i] == 0 {
			free = append(free, i)
		}
	}
	for len(free) > 0 {
		next := free[0]
		free, order = free[1:], append(order, next)
		for _, follower := range followers[next] {
			if waitsFor[follower]--; waitsFor[follower] == 0 {
				at, _ := slices.BinarySearch(free, follower)
				free = slices.Insert(free, at, follower)
			}
		}
	}
	return order
}

// cycle returns tasks of which each comes after the next and the last after the
// first, or nil.
func (p Plan) cycle() []int {
	ordered := make([]bool, len(p.Tasks))
	for _, i := range p.order() {
		ordered[i] = true
	}
	current := slices.Index(ordered, false)
	if current < 0 {
		return nil
	}
	// Every task that is held up waits for another, so this walk must meet itself.
	index, visited := p.index(), map[int]int{}
	var walk []int
	for {
		if at, again := visited[current]; again {
			return walk[at:]
		}
		visited[current], walk = len(walk), append(walk, current)
		after := p.Tasks[current].After
		current = index[after[slices.IndexFunc(after, func(id string) bool { return !ordered[index[id]] })]]
	}
}
