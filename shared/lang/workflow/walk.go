package workflow

import "iter"

// A Visitor receives the parts of a workflow or an action. Any of its functions may be nil.
type Visitor struct {
	Job  func(job *Job)
	Step func(job *Job, step *Step)
	// Template receives each field that may contain expressions and is present.
	// Use [Template.Expressions] to reach the expressions inside it.
	Template func(field Field)
}

// A Field is a template with its owner. Job is nil outside a job, and Step is nil outside a step.
type Field struct {
	Job   *Job
	Step  *Step
	Key   string // as in the file, such as "runs-on" or "environment.url"
	Value *Template
}

// Walk visits the workflow's own fields, and then each job: the job, its fields, and each of its steps followed by the step's fields.
func Walk(w *Workflow, v Visitor) {
	v.visitFields(nil, nil, w.Templates())
	for _, job := range w.Jobs {
		if v.Job != nil {
			v.Job(job)
		}
		v.visitFields(job, nil, job.Templates())
		v.visitSteps(job, job.Steps)
	}
}

// WalkAction is [Walk] for an action's metadata.
func WalkAction(a *Action, v Visitor) {
	v.visitFields(nil, nil, a.Templates())
	v.visitSteps(nil, a.Steps)
}

func (v Visitor) visitSteps(job *Job, steps []*Step) {
	for _, step := range steps {
		if v.Step != nil {
			v.Step(job, step)
		}
		v.visitFields(job, step, step.Templates())
	}
}

func (v Visitor) visitFields(job *Job, step *Step, templates iter.Seq2[string, *Template]) {
	if v.Template == nil {
		return
	}
	for key, value := range templates {
		v.Template(Field{job, step, key, value})
	}
}

// Templates yields the key and value of each template of w that is outside its jobs.
func (w *Workflow) Templates() iter.Seq2[string, *Template] {
	fields := keyedTemplates{{"run-name", w.RunName}, {"env", w.Env}, {"defaults.run", w.RunDefaults}, {"concurrency", w.Concurrency}}
	for _, trigger := range w.On {
		prefix := "on." + trigger.Event
		fields = fields.appendDefaults(prefix+".inputs", trigger.Inputs).appendBindings(prefix+".outputs", trigger.Outputs)
	}
	return fields.yieldPresent
}

// Templates yields the key and value of each template of j that is outside its steps.
func (j *Job) Templates() iter.Seq2[string, *Template] {
	fields := keyedTemplates{
		{"name", j.Name}, {"if", j.If}, {"strategy", j.Strategy}, {"concurrency", j.Concurrency}, {"runs-on", j.RunsOn},
		{"container", j.Container}, {"services", j.Services}, {"snapshot", j.Snapshot}, {"env", j.Env}, {"defaults.run", j.RunDefaults},
		{"timeout-minutes", j.TimeoutMinutes}, {"cancel-timeout-minutes", j.CancelTimeoutMinutes}, {"continue-on-error", j.ContinueOnError},
	}.appendBindings("outputs", j.Outputs)
	if e := j.Environment; e != nil {
		fields = append(fields, keyedTemplates{{"environment.name", e.Name}, {"environment.url", e.URL}, {"environment.deployment", e.Deployment}}...)
	}
	if j.Call != nil {
		fields = fields.appendBindings("with", j.Call.With).appendBindings("secrets", j.Call.Secrets)
	}
	return fields.yieldPresent
}

// Templates yields the key and value of each template of s.
func (s *Step) Templates() iter.Seq2[string, *Template] {
	return keyedTemplates{
		{"name", s.Name}, {"if", s.If}, {"env", s.Env}, {"continue-on-error", s.ContinueOnError}, {"timeout-minutes", s.TimeoutMinutes},
		{"run", s.Run}, {"shell", s.Shell}, {"working-directory", s.WorkingDirectory}, {"with", s.With},
	}.yieldPresent
}

// Templates yields the key and value of each template of a that is outside its steps.
func (a *Action) Templates() iter.Seq2[string, *Template] {
	return keyedTemplates{{"runs.pre-if", a.PreIf}, {"runs.post-if", a.PostIf}, {"runs.args", a.Args}, {"runs.env", a.Env}}.
		appendDefaults("inputs", a.Inputs).appendBindings("outputs", a.Outputs).yieldPresent
}

type keyedTemplates []struct {
	key   string
	value *Template
}

func (k keyedTemplates) appendBindings(key string, bindings []Binding) keyedTemplates {
	for _, binding := range bindings {
		k = append(k, keyedTemplates{{key, binding.Value}}...)
	}
	return k
}

func (k keyedTemplates) appendDefaults(key string, inputs []*Input) keyedTemplates {
	for _, input := range inputs {
		k = append(k, keyedTemplates{{key, input.Default}}...)
	}
	return k
}

func (k keyedTemplates) yieldPresent(yield func(string, *Template) bool) {
	for _, field := range k {
		if field.value != nil && !yield(field.key, field.value) {
			return
		}
	}
}
