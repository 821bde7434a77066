//! What a start and a reload both load under a grant: extensions first, since they bring providers and resources.

use std::sync::Arc;

use tokio::sync::mpsc;

use crate::config::Config;
use crate::config::profile::Kind;
use crate::error::Error;
use crate::extension::{Extensions, Incoming, Occasion};
use crate::grant::Grant;
use crate::models::ModelRegistry;
use crate::resources::ThemeFiles;
use crate::runtime::Resources;
use crate::session::SessionOptions;
use crate::workers;

pub(super) struct Equipment {
    pub extensions: Arc<Extensions>,
    pub registry: ModelRegistry,
    pub resources: Resources,
}

impl Equipment {
    pub(super) async fn load(
        config: &Config,
        grant: &Arc<Grant>,
        options: &SessionOptions,
        outbox: &mpsc::Sender<Incoming>,
        notices: &mut Vec<String>,
    ) -> Result<Self, Error> {
        let mut registry = ModelRegistry::load(config)?;
        let SessionOptions { extensions: sources, extension_flags: flags, front_end, can_ask, .. } = options;
        let (selection, front_end, can_ask) = (&options.grant.tools, *front_end, *can_ask);
        let occasion = Occasion { config, grant, sources, flags, selection, front_end, can_ask, outbox };
        let mut extensions = Extensions::load(occasion, notices).await?;
        selection.check(&extensions.tool_names()).map_err(|error| extensions.explain(error))?;
        for (name, entry) in extensions.providers() {
            let bound = registry.bind(name, entry);
            extensions.failures.extend(bound.err().map(|error| error.message));
        }
        registry.report_secrets_to(grant.secrets.clone());
        registry.guard_programs_by(grant.clone());
        extensions.failures.iter_mut().for_each(|failure| grant.secrets.mask(failure));

        let (mut skills, mut templates) = (options.skills.clone(), options.templates.clone());
        extensions.add_resources(&mut skills, &mut templates);
        let resources = Resources::load(config, grant, &skills, &templates, notices)?;
        let kinds = [(Kind::Extensions, sources), (Kind::Skills, &skills), (Kind::Prompts, &templates)];
        let mut searched: Vec<_> =
            kinds.into_iter().filter(|(_, from)| !from.skip_discovery).map(|(kind, _)| kind).collect();
        searched.extend(ThemeFiles::check_names(config, grant.profile(), notices).then_some(Kind::Themes));
        notices.extend(grant.unmatched_names(&extensions.tool_names(), &searched));
        if grant.tools().iter().any(|tool| tool == "delegate") {
            notices.extend(workers::fault_of_default(config));
        }
        Ok(Self { extensions: extensions.into(), registry, resources })
    }
}
